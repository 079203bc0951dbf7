use bytemuck::Zeroable;
use offload::{Cause, Failure, Header, Message, Piece, Queue, Reply, Slot, State, Ticket};

fn with_queue(test: impl FnOnce(Queue)) {
    let (mut header, mut slots) = (Header::zeroed(), [Slot::zeroed(); 3]);
    let mut queue = Queue { header: &mut header, slots: &mut slots };
    assert_eq!(queue.state(), State::Stopped);
    queue.set_state(&State::Ready("host".into()));
    test(queue);
}

fn join(queue: &mut Queue, client: usize, limit: usize) -> offload::Result<Ticket> {
    let job = queue.new_number();
    queue.join(job, client, 0, limit)
}

fn cause(reply: Option<Reply>) -> Cause {
    let Some(Reply::Failed(failure)) = reply else { panic!("{reply:?}") };
    failure.cause
}

#[test]
fn jobs_take_turns_however_eagerly_one_asks() {
    with_queue(|mut queue| {
        let tickets = [0, 1, 2].map(|client| join(&mut queue, client, 9).unwrap());
        [2, 0, 1].into_iter().for_each(|client| queue.ask(tickets[client], Piece::Run));
        let served = [(); 6].map(|()| {
            let (ticket, ..) = queue.front().unwrap();
            assert_eq!(queue.reply(ticket), None);
            let client = queue.answer(ticket, &Reply::Unfinished).unwrap();
            assert_eq!(queue.reply(ticket), Some(Reply::Unfinished));
            queue.ask(ticket, Piece::Run);
            client
        });
        assert_eq!(served, [2, 0, 1, 2, 0, 1]);
    });
}

#[test]
fn the_queue_is_bounded_by_the_limit_and_by_its_slots() {
    with_queue(|mut queue| {
        let first = join(&mut queue, 0, 1).unwrap();
        assert_eq!(join(&mut queue, 1, 1).unwrap_err().cause, Cause::Busy);
        assert!(join(&mut queue, 1, 9).is_ok() && join(&mut queue, 2, 9).is_ok());
        assert_eq!(join(&mut queue, 3, 9).unwrap_err().cause, Cause::Busy);
        queue.leave(first.job);
        assert!(join(&mut queue, 3, 9).is_ok());
    });
}

#[test]
fn a_late_reply_does_not_reach_the_next_job_in_the_slot() {
    with_queue(|mut queue| {
        let gone = join(&mut queue, 1, 9).unwrap();
        queue.ask(gone, Piece::Run);
        queue.leave(gone.job);
        let next = join(&mut queue, 2, 9).unwrap();
        queue.ask(next, Piece::Run);
        queue.leave(gone.job);
        assert_eq!(queue.answer(gone, &Reply::Done), None);
        assert_eq!((queue.reply(next), queue.jobs()), (None, 1));
    });
}

#[test]
fn without_a_helper_nobody_waits_and_the_cause_is_news_once() {
    with_queue(|mut queue| {
        let [waiting, idle] = [1, 2].map(|client| join(&mut queue, client, 9).unwrap());
        queue.ask(waiting, Piece::Run);
        assert_eq!(queue.set_state(&State::Down(Failure::new(Cause::Device, "lost"))), [1]);
        assert_eq!(cause(queue.reply(waiting)), Cause::Device);
        queue.set_state(&State::Stopped);
        queue.ask(idle, Piece::Run);
        assert_eq!(cause(queue.reply(idle)), Cause::NoWorker);

        let news = [Cause::Busy, Cause::Busy, Cause::Device].map(|cause| queue.is_news(cause));
        assert_eq!(news, [true, false, true]);
        queue.set_state(&State::Ready("host".into()));
        assert!(queue.is_news(Cause::Busy));
    });
}

#[test]
fn any_text_fits_a_message_and_no_garbage_is_a_reply() {
    let reply = Reply::Failed(Failure::new(Cause::Helper, "é\0\n".repeat(1000)));
    assert_eq!(Message::new(&reply).read(), Some(reply));
    assert_eq!(Message([0xfd; 256]).read::<Reply>(), None);
    let mut endless = Message([0xff; 256]);
    endless.0[..2].copy_from_slice(&[0, 0xfd]);
    assert_eq!(endless.read::<Reply>(), None);
}

#[test]
fn the_text_of_a_message_is_made_short_and_plain_as_it_is_read() {
    let sent = Message::new(&Reply::Ready(format!("a\0é{}", "b".repeat(245))));
    assert_eq!(sent.read(), Some(Reply::Ready(format!("a  {}", "b".repeat(237)))));
}

//! Any bytes between the GPU's processes are either refused, or are a message that can be passed on.

#![no_main]

use offload::{Message, Reply, Request};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut message = Message([0; size_of::<Message>()]);
    message.0.iter_mut().zip(input).for_each(|(byte, given)| *byte = *given);

    // By their bytes, since a request may hold NaN.
    if let Some(request) = message.read::<Request>() {
        let written = Message::new(&request);
        assert_eq!(Message::new(&written.read::<Request>().unwrap()).0, written.0);
    }
    let Some(reply) = message.read::<Reply>() else { return };
    assert_eq!(Message::new(&reply).read(), Some(reply.clone()));
    let text = match reply {
        Reply::Ready(device) => device,
        Reply::Failed(failure) => failure.to_string(),
        Reply::Done | Reply::Unfinished => return,
    };
    // It goes into a C string, in any server encoding.
    assert!(text.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{text:?}");
});

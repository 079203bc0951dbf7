//! A JSON value that is still text.
//!
//! serde_json cannot take a refused allocation, so this bounds the two that it makes: for the depth
//! of a value, and for a string with escapes.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::Error;
use crate::pace::{Pace, Pause};

const MAX_DEPTH: usize = 100;
/// Of a key or an id, as it is written.
const MAX_KEY_BYTES: usize = 10_000;

/// Valid JSON, with no white space around it.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    text: &'a str,
    pause: Pause<'a>,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str, pause: Pause<'a>) -> Result<Self, Error> {
        check_depth(text, pause)?;
        Ok(Self { text: serde_json::from_str::<&RawValue>(text)?.get(), pause })
    }

    pub fn text(self) -> &'a str {
        self.text
    }

    pub fn is_object(self) -> bool {
        self.text.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.text.starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.text.starts_with('"')
    }

    pub fn is_long(self) -> bool {
        self.text.len() > MAX_KEY_BYTES
    }

    /// Whether it is a string, and its text however that was escaped or spaced.
    pub fn key(self) -> Result<(bool, Cow<'a, str>), Error> {
        let text = if self.is_long() {
            let fault = format!("the key or id {:.60} has over {MAX_KEY_BYTES} bytes", self.text);
            return Err(Error::Form(fault));
        } else if self.is_array() || self.is_object() {
            serde_json::from_str::<serde_json::Value>(self.text)?.to_string().into()
        } else if self.text.contains('\\') {
            serde_json::from_str::<String>(self.text)?.into()
        } else {
            self.text.trim_matches('"').into()
        };
        Ok((self.is_string(), text))
    }

    /// `what` names the value, in case it is not an array.
    pub fn elements(
        self,
        what: &str,
        mut visit: impl FnMut(Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.is_array() {
            return Err(Error::Form(format!("{what} must be an array")));
        }
        self.walk(&mut |_, element| visit(element))
    }

    pub fn members(
        self,
        what: &str,
        mut visit: impl FnMut(Cow<'a, str>, Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.is_object() {
            return Err(Error::Form(format!("{what} must be an object")));
        }
        self.walk(&mut |key, value| visit(key.key()?.1, value))
    }

    /// Some members of an object.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> Result<[Option<Self>; N], Error> {
        let mut values = [None; N];
        self.members("", |key, value| {
            let wanted = values.iter_mut().zip(keys).filter(|(_, wanted)| *wanted == key);
            wanted.for_each(|(place, _)| *place = Some(value));
            Ok(())
        })?;
        Ok(values)
    }

    fn walk(self, visit: Visit<'_, 'a>) -> Result<(), Error> {
        let mut walk = Walk { visit, whole: self, pace: Pace::new(self.pause), fault: None };
        let outcome = serde_json::Deserializer::from_str(self.text).deserialize_any(&mut walk);
        walk.fault.map_or_else(|| Ok(outcome?), Err)
    }
}

/// Takes a member's key and value, or an element twice.
type Visit<'v, 'a> = &'v mut dyn FnMut(Json<'a>, Json<'a>) -> Result<(), Error>;

struct Walk<'v, 'a> {
    visit: Visit<'v, 'a>,
    whole: Json<'a>,
    pace: Pace<'a>,
    fault: Option<Error>,
}

impl<'a> Walk<'_, 'a> {
    fn pass<E: de::Error>(&mut self, key: &'a RawValue, value: &'a RawValue) -> Result<(), E> {
        self.pace.advance(value.get().len());
        let [key, value] = [key, value].map(|part| Json { text: part.get(), ..self.whole });
        self.fault = (self.visit)(key, value).err();
        if self.fault.is_some() { Err(E::custom("see the fault")) } else { Ok(()) }
    }
}

impl<'a> Visitor<'a> for &mut Walk<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element()? {
            self.pass(element, element)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some((key, value)) = members.next_entry()? {
            self.pass(key, value)?;
        }
        Ok(())
    }
}

fn check_depth(text: &str, pause: Pause) -> Result<(), Error> {
    let (mut depth, mut in_string, mut is_escaped) = (0_usize, false, false);
    let mut pace = Pace::new(pause);
    for byte in text.bytes() {
        pace.advance(1);
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Error::Form(format!("it is nested more than {MAX_DEPTH} deep")));
        }
    }
    Ok(())
}

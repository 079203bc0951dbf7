//! The labels that a model knows.

use labelgraph::MAX_LABEL_BYTES;

use crate::error::Error;

const MAX_LABELS: usize = 65_535;

pub struct Vocabulary {
    text: String,
    /// Where each label starts and ends in the text, in the order of their bytes.
    spans: Vec<(u32, u32)>,
}

impl Vocabulary {
    /// Reads the tensor `name`, in which a zero byte follows each label.
    pub fn read(name: &'static str, text: &[u8]) -> Result<Self, Error> {
        let found = text.iter().filter(|&&byte| byte == 0).count();
        if found > MAX_LABELS {
            return Err(Error::Size { what: name, range: 0..=MAX_LABELS, found });
        }
        let (mut spans, mut start, mut previous) = (memory::with_capacity(found), 0, None);
        for ended in text.split_inclusive(|&byte| byte == 0) {
            let label = ended
                .strip_suffix(&[0])
                .filter(|&label| label.len() <= MAX_LABEL_BYTES && previous < Some(label));
            let label = label.ok_or(Error::Vocabulary(name))?;
            spans.push((start, start + label.len() as u32));
            (start, previous) = (start + ended.len() as u32, Some(label));
        }
        let text = String::from_utf8(memory::copied(text)).map_err(|_| Error::Vocabulary(name))?;
        Ok(Self { text, spans })
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.spans.iter().map(|&span| self.label(span))
    }

    /// The label's row in a table of vectors. Row 0 is shared by all unknown labels.
    pub fn row(&self, label: &str) -> u16 {
        let found = self.spans.binary_search_by(|&span| self.label(span).cmp(label));
        found.map_or(0, |position| position as u16 + 1)
    }

    fn label(&self, (start, end): (u32, u32)) -> &str {
        &self.text[start as usize..end as usize]
    }
}

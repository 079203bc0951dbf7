//! The tensors of a safetensors file, checked for type and shape.

use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, Quoted};

/// Small enough that the library's parser, whose allocations cannot be refused, needs little.
pub const MAX_HEADER_BYTES: u64 = 8192;

pub struct File<'a> {
    header: Metadata,
    data: &'a [u8],
}

impl<'a> File<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        let (&length, rest) = bytes.split_first_chunk().ok_or(Error::Header)?;
        if u64::from_le_bytes(length) > MAX_HEADER_BYTES {
            return Err(Error::Header);
        }
        let (length, header) = SafeTensors::read_metadata(bytes)
            .map_err(|fault| Error::Container(Quoted::from(&fault.to_string())))?;
        Ok(Self { header, data: &rest[length..] })
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.header.metadata().as_ref()?.get(key).map(String::as_str)
    }

    /// Refuses a file with more to it than `names`, since it would be for some other network.
    pub fn has_only(&self, names: &[&str]) -> Result<(), Error> {
        let found = self.header.offset_keys();
        let unknown = found.iter().find(|name| !names.contains(&name.as_str()));
        unknown.map_or(Ok(()), |name| Err(Error::Unknown(Quoted::from(name))))
    }

    /// The length of a tensor's first axis, which for a scalar is 0.
    pub fn length(&self, name: &'static str) -> Result<usize, Error> {
        let tensor = self.header.info(name).ok_or(Error::Missing(name))?;
        Ok(tensor.shape.first().copied().unwrap_or(0))
    }

    pub fn bytes(&self, name: &'static str) -> Result<&'a [u8], Error> {
        self.data(name, Dtype::U8, &[self.length(name)?])
    }

    pub fn numbers(&self, name: &'static str, shape: &[usize]) -> Result<Vec<i16>, Error> {
        let (pairs, _) = self.data(name, Dtype::I16, shape)?.as_chunks();
        let mut numbers = memory::with_capacity(pairs.len());
        numbers.extend(pairs.iter().map(|&pair| i16::from_le_bytes(pair)));
        Ok(numbers)
    }

    fn data(&self, name: &'static str, dtype: Dtype, shape: &[usize]) -> Result<&'a [u8], Error> {
        let tensor = self.header.info(name).ok_or(Error::Missing(name))?;
        if tensor.dtype == dtype && tensor.shape == shape {
            return Ok(&self.data[tensor.data_offsets.0..tensor.data_offsets.1]);
        }
        let found = Quoted::from(&format!("{} {:?}", tensor.dtype, tensor.shape));
        Err(Error::Shape { name, expected: format!("{dtype} {shape:?}"), found })
    }
}

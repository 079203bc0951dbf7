//! The binary form: `int32` rows, `int32` columns, then `float32` row by row, all big-endian.

use crate::{Error, Rows, Shape};

/// Reads a matrix that fills `input`, passing each row to `emit`.
pub fn read(input: &[u8], emit: impl FnMut(&[f32])) -> Result<Shape, Error> {
    let bytes = input.len();
    let ([nodes, dims, values @ ..], _) = input.as_chunks::<4>() else {
        return Err(Error::ShortHeader { bytes });
    };
    let (nodes, dims) = (i32::from_be_bytes(*nodes), i32::from_be_bytes(*dims));
    let (Ok(nodes), Ok(dims)) = (usize::try_from(nodes), usize::try_from(dims)) else {
        return Err(Error::NegativeSize { nodes, dims });
    };
    let needed = 4 * (2 + Shape::new(nodes, dims)?.values());
    if bytes != needed {
        return Err(Error::WrongLength { nodes, dims, needed, bytes });
    }

    let mut rows = Rows::new(emit);
    for row in values.chunks_exact(dims) {
        for &value in row {
            rows.push(f32::from_be_bytes(value))?;
        }
        rows.end_row()?;
    }
    rows.finish()
}

/// Writes the row-major `values` of a matrix to `emit`, a piece at a time.
pub fn write(shape: Shape, values: &[f32], mut emit: impl FnMut(&[u8])) {
    emit(&(shape.nodes() as i32).to_be_bytes());
    emit(&(shape.dims() as i32).to_be_bytes());
    let mut piece = Vec::new();
    for row in values.chunks_exact(shape.dims()) {
        piece.clear();
        piece.extend(row.iter().flat_map(|value| value.to_be_bytes()));
        emit(&piece);
    }
}

//! The rank of a filter column's value. Ranks are stored, so none may ever change.

use pgrx::pg_sys::{self, Datum, Oid};

use crate::pg::record::float8;
use crate::pg::toast::Detoasted;

/// A type that can be a filter column, as its ranks see it.
#[derive(Clone, Copy)]
pub enum Scalar {
    Int2,
    Int4,
    Int8,
    Bool,
    Enum,
    Float4,
    Float8,
    Numeric,
    Uuid,
    /// By this function, as in a hash index. The order of text is the collation's, and not ours.
    Hashed(u32),
}

#[derive(Clone, Copy)]
pub struct Ranked {
    pub rank: u64,
    /// Whether no other value has that rank.
    pub is_alone: bool,
}

const SIGN: u64 = 1 << 63;

impl Scalar {
    /// `kind` is an operator's or an operator class's, and so no domain.
    pub fn of(kind: Oid) -> Option<Self> {
        Some(match kind {
            pg_sys::INT2OID => Self::Int2,
            pg_sys::INT4OID | pg_sys::DATEOID => Self::Int4,
            pg_sys::INT8OID | pg_sys::TIMEOID | pg_sys::TIMESTAMPOID | pg_sys::TIMESTAMPTZOID => {
                Self::Int8
            }
            pg_sys::BOOLOID => Self::Bool,
            pg_sys::ANYENUMOID => Self::Enum,
            pg_sys::FLOAT4OID => Self::Float4,
            pg_sys::FLOAT8OID => Self::Float8,
            pg_sys::NUMERICOID => Self::Numeric,
            pg_sys::UUIDOID => Self::Uuid,
            pg_sys::TEXTOID => Self::Hashed(pg_sys::F_HASHTEXTEXTENDED),
            pg_sys::BPCHAROID => Self::Hashed(pg_sys::F_HASHBPCHAREXTENDED),
            _ => return None,
        })
    }

    /// Integers of any size have one scale, as do floats, so that they can be compared.
    ///
    /// # Safety
    ///
    /// `value` must be of the type.
    pub unsafe fn rank(self, value: Datum, collation: Oid) -> Ranked {
        let bits = value.value();
        // SAFETY: the caller vouches for the type. A UUID is sixteen bytes, passed by reference.
        let (rank, is_alone) = unsafe {
            match self {
                Self::Int2 => (of_integer((bits as i16).into()), true),
                Self::Int4 => (of_integer((bits as i32).into()), true),
                Self::Int8 => (of_integer(bits as i64), true),
                Self::Bool => (of_integer((bits != 0).into()), true),
                Self::Enum => (of_integer((bits as u32).into()), true),
                Self::Float4 => (of_float(f32::from_bits(bits as u32).into()), true),
                Self::Float8 => (of_float(float8(value)), true),
                Self::Numeric => {
                    let (value, round) =
                        (Detoasted::new(value), pg_sys::numeric_float8_no_overflow);
                    let nearest = pgrx::direct_function_call(round, &[Some(value.datum())]);
                    (of_float(nearest.expect("the function is strict")), false)
                }
                Self::Uuid => (u64::from_be_bytes(*value.cast_mut_ptr()), false),
                Self::Hashed(function) => {
                    let (value, function) = (Detoasted::new(value), Oid::from_u32(function));
                    let hash =
                        pg_sys::OidFunctionCall2Coll(function, collation, value.datum(), 0.into());
                    (hash.value() as u64, false)
                }
            }
        };
        // Rank 0 is NULL's, so the two least values share the next.
        Ranked { rank: rank.max(1), is_alone: is_alone && rank > 1 }
    }
}

fn of_integer(value: i64) -> u64 {
    value as u64 ^ SIGN
}

/// As in SQL, the two zeros are equal, and NaN is equal to itself and greatest.
fn of_float(value: f64) -> u64 {
    match (value + 0.0).to_bits() {
        _ if value.is_nan() => u64::MAX,
        bits if bits & SIGN != 0 => !bits,
        bits => bits | SIGN,
    }
}

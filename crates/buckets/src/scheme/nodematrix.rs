//! The class of `nodematrix`, and the choice between its schemes.

use super::fourier::{Form, Fourier, FourierOptions, Sample};
use super::matrix::{Matrix, Query};
use super::sorted::Sorted;
use super::traits::{Class, Recipe, SchemeOf};
use crate::page::Pages;
use crate::store::{FIRST_CLASS, Settings};

/// The widest matrices that an index takes.
pub const MAX_WIDTH: usize = 4096;

pub struct NodeMatrix;

impl NodeMatrix {
    /// For an index with the `fourier` scheme if it has options, and otherwise with `sorted`.
    pub fn recipe(width: usize, fourier: Option<FourierOptions>) -> Box<dyn Recipe<Matrix>> {
        match fourier {
            Some(options) => Box::new(Sample::new(width, options)),
            None => Box::new(Sorted::new(width)),
        }
    }
}

impl Class for NodeMatrix {
    const ID: u32 = FIRST_CLASS;
    type Value = Matrix;
    type Query = Query;

    fn bytes(graph: &Matrix) -> usize {
        graph.len() * size_of::<f32>()
    }

    fn scheme<P: Pages>(settings: &Settings) -> Result<SchemeOf<Self, P>, &'static str> {
        match (settings.scheme, settings.width as usize) {
            (_, width) if !(1..=MAX_WIDTH).contains(&width) => Err("the width is out of range"),
            (Sorted::ID, width) => Ok(Box::new(Sorted::new(width))),
            _ => {
                let form = Form::of(settings).ok_or("the hash is of no known kind")?;
                Ok(Box::new(Fourier::new(form, settings)?))
            }
        }
    }
}

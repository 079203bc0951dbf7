//! What the model needs to know of a type: how to make its values, and how far apart they are.

use std::borrow::Borrow;
use std::fmt::Debug;
use std::sync::Arc;

use buckets::scheme::{Class, Recipe};
use rand::rngs::SmallRng;

pub type Value<D> = Arc<<D as Data>::Owned>;
pub type Borrowed<D> = <<D as Data>::Class as Class>::Value;

pub trait Data: Copy + Debug + Send + Sync {
    type Class: Class;
    type Owned: Borrow<Borrowed<Self>> + Send + Sync;
    /// A value to measure from, with whatever else decides a distance.
    type Goal;

    fn recipe(self) -> Box<dyn Recipe<Borrowed<Self>>>;

    /// How many filter columns the index has, up to 2.
    fn columns(self) -> usize {
        2
    }

    /// A column's value.
    fn value(self, rng: &mut SmallRng) -> Option<Value<Self>>;

    /// A value that is not NULL.
    fn any(self, rng: &mut SmallRng) -> Value<Self>;

    /// 1, 2, 3 or 8. Values of one size tend to share buckets.
    fn size(value: &Self::Owned) -> usize;

    fn goal(value: &Self::Owned, rng: &mut SmallRng) -> Self::Goal;

    fn distance(value: &Self::Owned, goal: &Self::Goal) -> f64;

    fn query(
        order: Option<Self::Goal>,
        ball: Option<(Self::Goal, f64)>,
    ) -> <Self::Class as Class>::Query;
}

pub fn borrowed<D: Data>(value: &Option<Value<D>>) -> Option<&Borrowed<D>> {
    value.as_deref().map(Borrow::borrow)
}

//! Choosing measures by name, with their options in a JSON object.

use serde_json::{Map, Value};

use crate::{Error, Measure, Metric, Options, Result};

type Reader = fn(&mut Settings) -> Result<Measure>;

/// How each measure takes its options, in the order of a report.
const READERS: [Reader; 12] = [
    |s| Ok(Measure::Nsa(Options::new(s.number("quantile", 1.0)?, s.flag("center")?)?)),
    |s| Ok(Measure::GeodesicNsa { neighbors: s.integer("neighbors", 10)? }),
    |s| Ok(Measure::LocalNsa { neighbors: s.integer("neighbors", 10)? }),
    |s| Ok(Measure::Cka { debiased: s.flag("debiased")? }),
    |_| Ok(Measure::Procrustes),
    |s| Ok(Measure::Svcca { variance: s.number("variance", 0.99)? }),
    |s| Ok(Measure::Rsa { metric: s.metric("correlation")? }),
    |_| Ok(Measure::PairwiseCorrelation),
    |_| Ok(Measure::DistanceCorrelation),
    |s| {
        Ok(Measure::KnnOverlap {
            neighbors: s.integer("neighbors", 10)?,
            metric: s.metric("euclidean")?,
        })
    },
    |s| {
        Ok(Measure::TripletAccuracy {
            triplets: s.integer("triplets", 100_000)?,
            seed: s.integer("seed", 0)?,
        })
    },
    |s| {
        let (sample, trials) = (s.integer("sample", 500)?, s.integer("trials", 10)?);
        Ok(Measure::Rtd { sample, trials, seed: s.integer("seed", 0)? })
    },
];

/// A measure that the user named.
pub struct Chosen {
    pub measure: Measure,
    /// A JSON object of all its options, defaults included.
    pub options: String,
}

impl Chosen {
    /// The name of every measure.
    pub fn names() -> [&'static str; READERS.len()] {
        READERS
            .map(|read| read(&mut Settings::new(&Map::new())).expect("defaults are valid").name())
    }

    /// The measures of those `names`. Each takes what it knows from the JSON object `options`, and
    /// an option that none of them knows is an error.
    pub fn parse(names: &[impl AsRef<str>], options: &str) -> Result<Vec<Self>> {
        let Ok(Value::Object(given)) = serde_json::from_str(options) else {
            let (wanted, found) = ("a JSON object of plain values", options.to_owned());
            return Err(Error::InvalidOption { name: "options", wanted, found });
        };
        let (known, mut unused, mut chosen) = (Self::names(), given.clone(), Vec::new());
        for name in names.iter().map(AsRef::as_ref) {
            let number = known.iter().position(|&known| known == name);
            let read = READERS[number.ok_or_else(|| Error::UnknownMeasure(name.to_owned()))?];
            let mut settings = Settings::new(&given);
            let measure = read(&mut settings)?;
            unused.retain(|option, _| !settings.taken.contains_key(option));
            chosen.push(Self { measure, options: Value::Object(settings.taken).to_string() });
        }
        match (unused.into_iter().next(), &chosen[..]) {
            (None, _) => Ok(chosen),
            (Some((name, _)), [only]) => {
                Err(Error::UnknownOption { name, measures: only.measure.name() })
            }
            (Some((name, _)), _) => {
                Err(Error::UnknownOption { name, measures: "any of the measures" })
            }
        }
    }
}

/// The options that were given, and those that one measure has taken.
struct Settings<'a> {
    given: &'a Map<String, Value>,
    taken: Map<String, Value>,
}

impl<'a> Settings<'a> {
    fn new(given: &'a Map<String, Value>) -> Self {
        Self { given, taken: Map::new() }
    }

    fn take<T>(
        &mut self,
        name: &'static str,
        default: Value,
        wanted: &'static str,
        convert: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<T> {
        let value = self.given.get(name).cloned().unwrap_or(default);
        let value = self.taken.entry(name).or_insert(value);
        convert(value).ok_or_else(|| Error::InvalidOption {
            name,
            wanted,
            found: value.to_string(),
        })
    }

    fn number(&mut self, name: &'static str, default: f64) -> Result<f64> {
        self.take(name, default.into(), "a number", Value::as_f64)
    }

    fn integer(&mut self, name: &'static str, default: i64) -> Result<i64> {
        self.take(name, default.into(), "an integer", Value::as_i64)
    }

    fn flag(&mut self, name: &'static str) -> Result<bool> {
        self.take(name, false.into(), "true or false", Value::as_bool)
    }

    fn metric(&mut self, default: &str) -> Result<Metric> {
        self.take("metric", default.into(), "a string", |name| name.as_str().map(Metric::named))?
    }
}

//! Recognising a distance in a query, however it is spelt, and spelling it as the index needs.

use std::ffi::CStr;

use pgrx::is_a;
use pgrx::pg_sys::NodeTag::{T_FuncExpr, T_OpExpr};
use pgrx::pg_sys::SysCacheIdentifier::{OPERNAMENSP, PROCNAMEARGSNSP};
use pgrx::pg_sys::{self, Datum, FLOAT8OID, FuncExpr, Node, Oid, OpExpr, PlannerInfo, ScanKeyData};

use crate::pg::fmgr::{NoArguments, export};
use crate::pg::list::pointers;
use crate::pg::node::{call, copy, field, float8_constant, operator, shallow_copy};

export!(graphhash_distance_support, graphhash_radius);

/// The planner's support function of every distance. It answers no request, but to call it the
/// planner must load the library, even for a table whose indexes it has yet to open. It also marks
/// a function as ours, since only a superuser can name one.
fn graphhash_distance_support(_: NoArguments) -> Datum {
    Datum::null()
}

/// The radius of the ball that holds the distances under `limit`, or up to it. NaN exceeds them all.
fn graphhash_radius(limit: f64, is_inclusive: bool) -> f64 {
    match limit {
        _ if limit.is_nan() => f64::INFINITY,
        _ if is_inclusive => limit,
        _ => limit.next_down(),
    }
}

/// The operators that we put in a plan are given this collation. Nothing else would give them one,
/// and it reaches the scan however the plan is kept or sent.
const MARK: Oid = pg_sys::C_COLLATION_OID;

/// A copy of an operator, with the [`MARK`].
///
/// # Safety
///
/// `node` must be an `OpExpr`.
pub unsafe fn marked(node: *mut Node) -> *mut Node {
    // SAFETY: the caller makes the same promise.
    unsafe {
        let node = shallow_copy(node.cast::<OpExpr>());
        (*node).inputcollid = MARK;
        node.cast()
    }
}

/// Whether a key on the graph stands for something that the user spelt otherwise.
pub fn is_rewritten(key: &ScanKeyData) -> bool {
    key.sk_collation == MARK
}

/// The constructors of a type's queries and balls, and how many costs they take.
#[derive(Clone, Copy)]
struct Family {
    query: &'static CStr,
    ball: &'static CStr,
    costs: usize,
}

const MATRICES: Family = Family { query: c"graph_query", ball: c"graph_ball", costs: 2 };
const GRAPHS: Family = Family { query: c"ged_query", ball: c"ged_ball", costs: 3 };

/// A distance from `query` to `graph`. All its parts are expressions.
#[derive(Clone)]
pub struct Distance {
    pub graph: *mut Node,
    pub query: *mut Node,
    costs: Vec<*mut Node>,
    family: Family,
    /// The type of both graphs, and the extension's schema.
    kind: Oid,
    schema: Oid,
}

impl Distance {
    /// # Safety
    ///
    /// `node` must be a simplified expression. It is the planner's memory that all results are in.
    pub unsafe fn of(node: *mut Node) -> Option<Self> {
        // SAFETY: the node is cast as its tag says, and each function has the arguments that the
        // install script gives it, since the planner has filled in the defaults.
        unsafe {
            let (function, result, arguments) = match (*node).type_ {
                T_OpExpr => {
                    let node = &*node.cast::<OpExpr>();
                    (node.opfuncid, node.opresulttype, node.args)
                }
                T_FuncExpr => {
                    let node = &*node.cast::<FuncExpr>();
                    (node.funcid, node.funcresulttype, node.args)
                }
                _ => return None,
            };
            let support = (result == FLOAT8OID).then(|| pg_sys::get_func_support(function))?;
            // What cannot be copied or moved is left as it is.
            if name_of(support)? != c"graphhash_distance_support"
                || pg_sys::contain_volatile_functions(node)
                || pg_sys::contain_subplans(node)
            {
                return None;
            }

            let (schema, name) = (pg_sys::get_func_namespace(support), name_of(function)?);
            let family = if name.to_bytes().starts_with(b"ged") { GRAPHS } else { MATRICES };
            let mut parts: Vec<_> = pointers::<Node>(arguments).collect();
            let kind = pg_sys::getBaseType(pg_sys::exprType(*parts.first()?));
            match name.to_bytes() {
                b"graph_unit_distance" | b"ged_unit_distance" => {
                    parts.resize_with(2 + family.costs, || float8_constant(1.0));
                }
                b"subgraph_distance" => parts.extend([0.0, 1.0].map(float8_constant)),
                b"subgraph_distance_commuted" => {
                    parts.reverse();
                    parts.extend([0.0, 1.0].map(float8_constant));
                }
                b"graph_query_distance" | b"ged_query_distance" => {
                    let query = parts.pop()?;
                    parts.extend(fields(query, kind, family, schema));
                }
                _ => {}
            }
            let costs = Some(parts.split_off(2)).filter(|costs| costs.len() == family.costs)?;
            Some(Self { graph: parts[0], query: parts[1], costs, family, kind, schema })
        }
    }

    /// Whether a ball is far cheaper than the distance even with no index.
    pub fn is_dearer_than_ball(&self) -> bool {
        self.family.ball == GRAPHS.ball
    }

    /// The same distance with the graphs changing places.
    pub fn reversed(&self) -> Self {
        let mut costs = self.costs.clone();
        costs.swap(0, 1);
        Self { graph: self.query, query: self.graph, costs, ..*self }
    }

    /// Whether the graphs can change places without changing a bit of the result.
    pub fn is_symmetric(&self) -> bool {
        // SAFETY: the costs are expressions.
        unsafe { pg_sys::equal(self.costs[0].cast(), self.costs[1].cast()) }
    }

    /// `graph <-> graph_query(query, costs)`
    ///
    /// # Safety
    ///
    /// `root` must be the planner's.
    pub unsafe fn as_operator(&self, root: *mut PlannerInfo) -> Option<*mut Node> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.apply(root, c"<->", self.family.query, None) }
    }

    /// `graph <@ graph_ball(query, graphhash_radius(limit, is_inclusive), costs)`
    ///
    /// # Safety
    ///
    /// `root` must be the planner's, and `limit` an expression of type `float8`.
    pub unsafe fn in_ball(
        &self,
        root: *mut PlannerInfo,
        limit: *mut Node,
        is_inclusive: bool,
    ) -> Option<*mut Node> {
        // SAFETY: the caller makes the same promises.
        unsafe {
            let radius = function(c"graphhash_radius", &[FLOAT8OID, pg_sys::BOOLOID], self.schema)?;
            let radius = call(radius, [limit, pg_sys::makeBoolConst(is_inclusive, false)]);
            self.apply(root, c"<@", self.family.ball, Some(radius))
        }
    }

    /// # Safety
    ///
    /// `root` must be the planner's, and `constructor` must take `radius` if there is one.
    unsafe fn apply(
        &self,
        root: *mut PlannerInfo,
        name: &CStr,
        constructor: &CStr,
        radius: Option<*mut Node>,
    ) -> Option<*mut Node> {
        let numbers: Vec<_> = radius.into_iter().chain(self.costs.iter().copied()).collect();
        let kinds = [vec![self.kind], vec![FLOAT8OID; numbers.len()]].concat();
        // SAFETY: the arguments are of the types by which the function and the operator are found.
        unsafe {
            let constructor = function(constructor, &kinds, self.schema)?;
            let right = call(constructor, [self.query].into_iter().chain(numbers));
            let key = [self.kind, pg_sys::exprType(right), self.schema].map(Datum::from);
            let found = look_up(OPERNAMENSP, name, key)?;
            let right = pg_sys::eval_const_expressions(root, copy(right));
            Some(marked(operator(found, copy(self.graph), right)))
        }
    }
}

/// The graph and the costs of a `graph_query` or a `ged_query`.
///
/// # Safety
///
/// `query` must be an expression of the `family`'s type, whose graphs are of `kind`.
unsafe fn fields(query: *mut Node, kind: Oid, family: Family, schema: Oid) -> Vec<*mut Node> {
    let kinds = [vec![kind], vec![FLOAT8OID; family.costs]].concat();
    // SAFETY: the node is cast as its tag says, and the type has those fields.
    unsafe {
        let made = is_a(query, T_FuncExpr).then(|| &*query.cast::<FuncExpr>());
        match made.filter(|made| Some(made.funcid) == function(family.query, &kinds, schema)) {
            Some(made) => pointers(made.args).collect(),
            None => (1..).zip(kinds).map(|(at, kind)| field(query, at, kind)).collect(),
        }
    }
}

/// # Safety
///
/// The result must not outlive the current memory context.
unsafe fn name_of<'a>(function: Oid) -> Option<&'a CStr> {
    // SAFETY: the name is a C string, or null if there is no such function.
    unsafe { pg_sys::get_func_name(function).as_ref().map(|name| CStr::from_ptr(name)) }
}

fn function(name: &CStr, kinds: &[Oid], schema: Oid) -> Option<Oid> {
    // SAFETY: the vector is a copy of `kinds`.
    let kinds = unsafe { pg_sys::buildoidvector(kinds.as_ptr(), kinds.len() as i32) };
    look_up(PROCNAMEARGSNSP, name, [kinds.into(), schema.into(), Datum::null()])
}

/// Finds a function or an operator without a `search_path`, or any right to its schema.
fn look_up(
    cache: pg_sys::SysCacheIdentifier::Type,
    name: &CStr,
    [b, c, d]: [Datum; 3],
) -> Option<Oid> {
    // SAFETY: both catalogs have the OID as their first column, and the callers give their keys.
    let found = unsafe { pg_sys::GetSysCacheOid(cache as _, 1, name.as_ptr().into(), b, c, d) };
    (found != Oid::INVALID).then_some(found)
}

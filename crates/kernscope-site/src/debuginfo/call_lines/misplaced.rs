//! Finds the true line of a Fortran call that gfortran has put on another.
//!
//! A call to a generic name of `use mpi` gets no line of its own, and inherits that of its block:
//! the procedure's first or last line, the line of the `if`, or the last line of the loop.
//!
//! A compiler keeps the order of calls. So a call instruction can be a statement only if some way
//! through the code and some way through the source make the same calls before and after it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{CallSite, written_name};
use crate::debuginfo::source::SourceText;
use crate::debuginfo::source::fortran::{StatementRole, Statements};
use crate::frame::{Doubt, Frame};

/// Stands for the start of the procedure, among instructions.
const START: usize = usize::MAX;

/// A call instruction, and a statement that it may be.
type CallAndStatement = (usize, usize);

/// Gives `frame` its true line or its candidates, if its line is wrong, and says whether it was.
pub(super) fn mend(site: &CallSite, source: Option<&SourceText>, frame: &mut Frame) -> bool {
    let callee = site.callee_of(site.at).filter(|_| !site.is_inlined(site.at));
    // What the compiler calls on its own, on entry and exit, does belong there.
    let is_compilers = |name: &str| name.starts_with('_') || name.starts_with("GOMP_");
    if callee.as_deref().is_some_and(is_compilers) {
        return false;
    }
    let statements = source.map(SourceText::statements);
    let Some((statements, given)) = statements.and_then(|all| Some((all, all.at(site.line())?)))
    else {
        return callee.is_some_and(|name| doubt_without_source(site, &name, frame));
    };
    let matcher = StatementMatcher::new(site, statements, statements.all[given].procedure);
    if matcher.options.get(&site.at).map_or(!makes_no_call(statements, given), |it| *it == [given])
    {
        return false;
    }
    let lines: BTreeSet<u32> =
        matcher.statements_of(site.at).iter().map(|&at| *statements.all[at].lines.end()).collect();
    // A file that was edited since the build has other lines.
    let is_as_built = source.is_none_or(|it| it.is_as_built(site.binary.modified));
    match lines.first() {
        Some(&line) if lines.len() == 1 && statements.all[given].lines.contains(&line) => {}
        Some(&line) if lines.len() == 1 && is_as_built => frame.line = Some(line),
        _ => frame.cast_doubt(Doubt::Misplaced, lines),
    }
    true
}

fn makes_no_call(statements: &Statements, at: usize) -> bool {
    let (first, rest) = (&statements.all[at], &statements.all[at..]);
    rest.iter().take_while(|it| it.lines == first.lines).all(|it| {
        use StatementRole::{Contains, Directive, EndOfBlock, EndOfProcedure, Header};
        matches!(it.role, Header | Contains | EndOfProcedure | EndOfBlock | Directive)
    })
}

fn doubt_without_source(site: &CallSite, callee: &str, frame: &mut Frame) -> bool {
    let lines = || (0..site.flow.instructions.len()).filter_map(|at| site.line_of(at));
    let is_impossible = [lines().min(), lines().max()].contains(&Some(site.line()));
    let is_doubtful = is_impossible || callee.starts_with("mpi_");
    if is_doubtful {
        frame.cast_doubt(Doubt::Misplaced, (!is_impossible).then_some(site.line()));
    }
    is_doubtful
}

/// Whether the statement at `at` lends its line to the calls of a loop: it is the last in it.
fn ends_a_loop(statements: &Statements, at: usize) -> bool {
    statements.all.get(at + 1).is_some_and(|end| end.next.iter().any(|&next| next <= at))
        || statements.procedures[statements.all[at].procedure].has_unknown_order
}

struct StatementMatcher<'a, 'files> {
    site: &'a CallSite<'a, 'files>,
    statements: &'a Statements,
    procedure: usize,
    /// The statements that each call may be. Calls that tell nothing are left out.
    options: HashMap<usize, Vec<usize>>,
    /// The statements that are sure to be among those calls, if they run.
    required: HashSet<usize>,
}

impl<'a, 'files> StatementMatcher<'a, 'files> {
    fn new(site: &'a CallSite<'a, 'files>, statements: &'a Statements, procedure: usize) -> Self {
        let own = statements.all.iter().enumerate().filter(|(_, it)| it.procedure == procedure);
        let calls: Vec<(usize, &str)> =
            own.filter_map(|(at, it)| Some((at, it.callee.as_deref()?))).collect();
        let (mut options, mut named) = (HashMap::new(), Vec::new());
        for (instruction, _) in site.flow.calls().filter(|&(at, _)| !site.is_inlined(at)) {
            let given = site.line_of(instruction).and_then(|line| statements.at(line));
            let Some((given, symbol)) = given.zip(site.callee_of(instruction)) else { continue };
            let is_alone = statements
                .all
                .get(given + 1)
                .is_none_or(|next| next.lines != statements.all[given].lines);
            if let Some(name) = written_name(&symbol, calls.iter().map(|it| it.1)) {
                named.push((instruction, given, name));
            } else if is_alone && symbol.starts_with("_gfortran_st_") {
                options.insert(instruction, vec![given]);
            }
        }
        let mut required = HashSet::new();
        for &(instruction, given, name) in &named {
            let namesakes = || calls.iter().filter(|it| it.1 == name).map(|it| it.0);
            let is_on_line =
                |at: usize, of: usize| statements.all[at].lines == statements.all[of].lines;
            let has_its_call =
                |at: usize| named.iter().any(|it| it.2 == name && is_on_line(at, it.1));
            let mut fitting: Vec<usize> = namesakes().filter(|&at| is_on_line(at, given)).collect();
            if fitting.is_empty() || ends_a_loop(statements, given) {
                let is_before = |at: usize| fitting.is_empty() || at < given;
                let lost: Vec<usize> =
                    namesakes().filter(|&at| !has_its_call(at) && is_before(at)).collect();
                fitting.extend(lost);
            }
            // With none, a macro on that line has made the call.
            if !fitting.is_empty() {
                required.extend(fitting.iter().filter(|&&at| !statements.all[at].is_optional));
                options.insert(instruction, fitting);
            }
        }
        if statements.procedures[procedure].has_directives {
            required.clear();
        }
        StatementMatcher { site, statements, procedure, options, required }
    }

    fn statements_of(&self, call: usize) -> Vec<usize> {
        let all = self.options.get(&call).cloned().unwrap_or_default();
        if all.len() < 2 || self.statements.procedures[self.procedure].has_unknown_order {
            return all;
        }
        let (mut pending, mut ends) = (self.starts(), Vec::new());
        let mut earlier: HashMap<CallAndStatement, Vec<CallAndStatement>> = HashMap::new();
        let mut reached: HashSet<CallAndStatement> = pending.iter().copied().collect();
        while let Some(pair) = pending.pop() {
            let (next, can_end) = self.after(pair);
            ends.extend(can_end.then_some(pair));
            for next in next {
                earlier.entry(next).or_default().push(pair);
                pending.extend(reached.insert(next).then_some(next));
            }
        }
        let mut completed: HashSet<CallAndStatement> = ends.iter().copied().collect();
        while let Some(pair) = ends.pop() {
            let before = earlier.get(&pair).into_iter().flatten();
            ends.extend(before.filter(|&&it| completed.insert(it)));
        }
        let fitting: Vec<usize> =
            all.iter().copied().filter(|&it| completed.contains(&(call, it))).collect();
        if fitting.is_empty() { all } else { fitting }
    }

    /// The procedure's start, and whatever may follow a place whose past is not known.
    fn starts(&self) -> Vec<CallAndStatement> {
        let (procedure, site) = (&self.statements.procedures[self.procedure], self.site);
        let function = site.binary.symbols.containing(site.flow.instructions[0].address);
        let is_part = procedure.has_directives
            || function.is_none_or(|it| it.name.contains(".cold") || it.name.contains(".part"));
        let has_no_past =
            |&at: &usize| site.flow.instructions[at].before.is_empty() && (at > 0 || is_part);
        let unknown = (0..site.flow.instructions.len()).filter(has_no_past).collect();
        let any = |call: usize| self.options[&call].iter().map(move |&statement| (call, statement));
        self.next_calls(unknown)
            .calls
            .into_iter()
            .flat_map(any)
            .chain([(START, procedure.first)])
            .collect()
    }

    /// The pairs that can follow, and whether the procedure can end instead.
    fn after(&self, (call, statement): CallAndStatement) -> (Vec<CallAndStatement>, bool) {
        let (mut statements, source_can_end) = self.next_statements(statement);
        // A `print` makes several calls.
        statements.extend(
            (call != START && self.statements.all[statement].callee.is_none()).then_some(statement),
        );
        // A copy that was inlined into a loop starts over.
        if source_can_end && self.site.level > 0 {
            statements
                .extend(self.next_statements(self.statements.procedures[self.procedure].first).0);
        }
        let instruction = self.site.flow.instructions.get(call);
        let code = self.next_calls(instruction.map_or(vec![0], |it| it.after.clone()));
        let pairs = code.calls.iter().flat_map(|&call| {
            let fitting = self.options[&call].iter().filter(|it| statements.contains(it));
            fitting.map(move |&statement| (call, statement))
        });
        // Calls that share their name with others are MPI's, which the compiler expects to return.
        let is_known_to_return = call == START || self.options[&call].len() > 1;
        let is_lost = code.is_lost
            || instruction.is_some_and(|it| it.after.is_empty())
            || !is_known_to_return && self.may_not_return(call);
        (pairs.collect(), is_lost || code.returns && source_can_end)
    }

    /// The statements that can come before the next required one or be it, and whether the end can.
    fn next_statements(&self, from: usize) -> (HashSet<usize>, bool) {
        let all = &self.statements.all;
        let (mut pending, mut seen, mut can_end) = (vec![from], HashSet::new(), false);
        while let Some(at) = pending.pop() {
            can_end |= all[at].next.is_empty() || all[at].role == StatementRole::Return;
            let new = all[at].next.iter().filter(|&&next| seen.insert(next));
            pending.extend(new.filter(|next| !self.required.contains(next)));
        }
        (seen, can_end)
    }

    fn next_calls(&self, mut pending: Vec<usize>) -> Onward {
        let (mut onward, mut seen) = (Onward::default(), HashSet::new());
        while let Some(at) = pending.pop() {
            let instruction = &self.site.flow.instructions[at];
            if !seen.insert(at) {
                continue;
            } else if self.options.contains_key(&at) {
                onward.calls.push(at);
                continue;
            }
            onward.returns |= instruction.after.is_empty();
            onward.is_lost |= instruction.escapes || self.may_not_return(at);
            pending.extend(&instruction.after);
        }
        onward
    }

    /// After a call that never returns, such as `stop`, comes padding or code that others jump to.
    fn may_not_return(&self, at: usize) -> bool {
        let instructions = &self.site.flow.instructions;
        let is_jumped_to =
            |next: &usize| instructions[*next].before.len() > 1 || instructions[*next].is_padding;
        instructions[at].callee.is_some() && instructions[at].after.iter().all(is_jumped_to)
    }
}

/// Where the code goes from some instructions, up to the first calls that tell something.
#[derive(Default)]
struct Onward {
    calls: Vec<usize>,
    returns: bool,
    /// Whether it can also go where the graph does not follow.
    is_lost: bool,
}

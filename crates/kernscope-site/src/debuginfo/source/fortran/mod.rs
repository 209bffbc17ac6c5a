//! The statements of a Fortran file, and which can follow which.
//!
//! The order may allow more than the program does, but never less. A procedure that jumps to
//! labels, or whose blocks do not pair up, has no known order at all.

pub mod constructs;
mod reading;

use std::ops::RangeInclusive;

use super::WrittenCall;

pub struct Statements {
    pub all: Vec<Statement>,
    pub procedures: Vec<Procedure>,
}

pub struct Statement {
    pub lines: RangeInclusive<u32>,
    pub role: StatementRole,
    /// The subroutine that it calls.
    pub callee: Option<String>,
    /// Whether it may be passed over: it is under a one-line `if`, or an `#if`.
    pub is_optional: bool,
    /// An index of [`Statements::procedures`].
    pub procedure: usize,
    /// The indices of the statements that can come next.
    pub next: Vec<usize>,
    /// In lower case, without white space, and from `call` on if it calls.
    text: String,
    conditions: Vec<u32>,
}

#[derive(Default)]
pub struct Procedure {
    /// The index of its first statement.
    pub first: usize,
    pub has_unknown_order: bool,
    /// Whether the compiler may have moved some of its statements to a function of their own.
    pub has_directives: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StatementRole {
    /// `subroutine`, `function`, `program` and the like.
    Header,
    /// Where a procedure's own statements end.
    Contains,
    EndOfProcedure,
    Interface,
    EndOfInterface,
    /// `if ... then` or `select`.
    Choice,
    /// `else if` or `case`.
    Branch,
    /// `else` or `case default`.
    LastBranch,
    Loop,
    EndOfBlock,
    /// `exit` or `cycle`.
    Leave,
    Return,
    /// It jumps to a label, or may.
    Jump,
    /// For OpenMP or OpenACC.
    Directive,
    Other,
}

impl Statements {
    pub(super) fn parse(text: &str, is_fixed_form: bool) -> Self {
        let mut statements =
            Statements { all: reading::split(text, is_fixed_form), procedures: Vec::new() };
        statements.find_procedures();
        statements.link();
        statements
    }

    /// The index of the first statement on `line`.
    pub fn at(&self, line: u32) -> Option<usize> {
        let at = self.all.partition_point(|it| *it.lines.end() < line);
        self.all.get(at).filter(|it| it.lines.contains(&line)).map(|_| at)
    }

    pub(super) fn calls(&self) -> Vec<WrittenCall> {
        let call = |it: &Statement| {
            let (lines, text) = (it.lines.clone(), it.text.clone());
            Some(WrittenCall {
                name: it.callee.clone()?,
                is_statement: true,
                lines,
                text,
                conditions: it.conditions.clone(),
            })
        };
        self.all.iter().filter_map(call).collect()
    }

    fn find_procedures(&mut self) {
        // A main program needs no header.
        self.procedures.push(Procedure::default());
        let (mut open, mut interfaces) = (Vec::new(), 0usize);
        for (at, statement) in self.all.iter_mut().enumerate() {
            match statement.role {
                StatementRole::Interface => interfaces += 1,
                StatementRole::EndOfInterface => interfaces = interfaces.saturating_sub(1),
                _ if interfaces > 0 => statement.role = StatementRole::Other,
                StatementRole::Header => {
                    open.push(self.procedures.len());
                    self.procedures.push(Procedure { first: at, ..Procedure::default() });
                }
                _ => {}
            }
            statement.procedure = open.last().copied().unwrap_or(0);
            let procedure = &mut self.procedures[statement.procedure];
            procedure.has_unknown_order |= statement.role == StatementRole::Jump;
            procedure.has_directives |= statement.role == StatementRole::Directive;
            if statement.role == StatementRole::EndOfProcedure {
                open.pop();
            }
        }
    }

    fn link(&mut self) {
        // Each block that is open: its first statement, and then its branches.
        let mut open: Vec<Vec<usize>> = Vec::new();
        let mut leaves: Vec<(usize, usize)> = Vec::new();
        for at in 0..self.all.len() {
            let Statement { role, is_optional, procedure, .. } = self.all[at];
            let goes_on = match role {
                StatementRole::Contains | StatementRole::EndOfProcedure => false,
                StatementRole::Leave | StatementRole::Return => is_optional,
                _ => true,
            };
            let next = (goes_on && at + 1 < self.all.len()).then_some(at + 1);
            self.all[at].next.extend(next);
            match (role, open.last_mut()) {
                (StatementRole::Choice | StatementRole::Loop, _) => open.push(vec![at]),
                (StatementRole::Branch | StatementRole::LastBranch, Some(block)) => block.push(at),
                (StatementRole::Leave, Some(_)) => {
                    leaves.extend(open.iter().map(|block| (at, block[0])))
                }
                (StatementRole::EndOfBlock, Some(_)) => {
                    let block = open.pop().unwrap_or_default();
                    let leaving = leaves.extract_if(.., |(_, first)| *first == block[0]);
                    leaving.for_each(|(leave, _)| self.all[leave].next.push(at));
                    self.close(&block, at);
                }
                (
                    StatementRole::Branch | StatementRole::LastBranch | StatementRole::EndOfBlock,
                    None,
                )
                | (StatementRole::Contains | StatementRole::EndOfProcedure, Some(_)) => {
                    self.procedures[procedure].has_unknown_order = true;
                    open.clear();
                }
                _ => {}
            }
        }
    }

    fn close(&mut self, block: &[usize], end: usize) {
        let (first, branches) = (block[0], &block[1..]);
        for &branch in branches {
            // What comes before a branch goes on after the block.
            let before = &mut self.all[branch - 1].next;
            before.iter_mut().filter(|next| **next == branch).for_each(|next| *next = end);
        }
        let is_select =
            self.all[first].text.contains("select") && branches.first() == Some(&(first + 1));
        let always_branches =
            branches.iter().any(|&it| self.all[it].role == StatementRole::LastBranch);
        if is_select {
            self.all[first].next.clear();
        }
        self.all[first]
            .next
            .extend(branches.iter().copied().chain((!always_branches).then_some(end)));
        if self.all[first].role == StatementRole::Loop {
            self.all[end].next.push(first);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each line, the lines that can follow it.
    fn order(text: &str) -> Vec<Vec<u32>> {
        let all = Statements::parse(text, false).all;
        let next = |it: &Statement| it.next.iter().map(|&at| *all[at].lines.start()).collect();
        all.iter().map(next).collect()
    }

    #[test]
    fn branches_and_loops_give_the_order() {
        let text = "subroutine s\nouter: DO i = 1, n\nif (f(i)) then\nif (a) exit outer\nelse\n\
            call b\nend if\nenddo outer\nend";
        let expected: [&[u32]; 9] =
            [&[2], &[3, 8], &[4, 5], &[7, 7, 8], &[6], &[7], &[8], &[9, 2], &[]];
        assert_eq!(order(text), expected);
    }

    #[test]
    fn continued_lines_are_one_statement_in_both_forms() {
        let free = "if (x) CALL o%Send(a, & ! why\n\n & 'it!s')\nend = 1";
        let fixed = "      if (x) CALL o%Send(a,\nc call no\n     > 'it!s')\n      end = 1";
        for (text, is_fixed_form) in [(free, false), (fixed, true)] {
            let all = Statements::parse(text, is_fixed_form).all;
            assert_eq!((all[0].callee.as_deref(), all[0].lines.clone()), (Some("send"), 1..=3));
            assert!(all[0].is_optional && all.len() == 2 && all[1].role == StatementRole::Other);
        }
    }

    #[test]
    fn labels_and_unpaired_blocks_leave_the_order_unknown() {
        for (body, is_unknown) in [
            ("if (a) go to 10", true),
            ("do 10 i = 1, 2", true),
            ("read (u, *, end=9) x", true),
            ("if (a) then", true),
            ("interface\nsubroutine t\nend\nend interface", false),
        ] {
            let statements = Statements::parse(&format!("real function f(x)\n{body}\nend"), false);
            assert_eq!(statements.procedures.len(), 2);
            assert_eq!(statements.procedures[1].has_unknown_order, is_unknown, "{body}");
        }
    }
}

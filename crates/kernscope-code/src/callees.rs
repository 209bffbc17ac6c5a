//! What a function calls, also where Julia has listed each callee as a module of its own.

use crate::call_graph::CalledMethod;
use crate::model::{CodeLine, ItemKind, LineKind, MarkRole};
use crate::module::CodeModule;
use crate::{Function, Language, lex};

/// A module's place in the call graph, if its listing gave one.
pub fn of_module(module: &CodeModule) -> Option<CalledMethod<'_>> {
    CalledMethod::read(module.item(module.remainder()).lines.first()?.comment.as_deref()?)
}

/// The same, for the method itself. What follows it in its module are Julia's stubs.
pub fn of_function(function: Function<'_>) -> Option<CalledMethod<'_>> {
    let module = function.module();
    of_module(module).filter(|_| module.roots.first() == Some(&function.index))
}

impl<'a> Function<'a> {
    /// Its number in the call graph of a listing from Julia. Its counterpart in another has the same.
    pub fn method_number(self) -> Option<u32> {
        Some(of_function(self)?.number)
    }

    /// All that it can run of what is in the file: its callees, and the bodies of its tasks.
    pub fn all_callees(self) -> Vec<Function<'a>> {
        [self.called_methods(), self.callees()].concat()
    }

    fn called_methods(self) -> Vec<Function<'a>> {
        let numbers = of_function(self).map(|method| method.callees).unwrap_or_default();
        if numbers.is_empty() {
            return Vec::new();
        }
        let method = |(module, it): (usize, &CodeModule)| {
            let index = *it
                .roots
                .first()
                .filter(|_| of_module(it).is_some_and(|method| numbers.contains(&method.number)))?;
            Some(Function { module, index, ..self })
        };
        self.program.modules.iter().enumerate().filter_map(method).collect()
    }

    /// The function in the file that one of its lines calls, or takes the address of. Julia's
    /// listings give only a callee's name, so there it may be one of several.
    pub(crate) fn called_in(self, line: &CodeLine) -> Vec<Function<'a>> {
        let named = || {
            line.marks.iter().filter_map(move |mark| match mark.role {
                MarkRole::Item(used) if used != self.index => Some(self.sibling(used)),
                _ => None,
            })
        };
        if let Some(defined) = named().find(|it| it.item().kind == ItemKind::Function) {
            return vec![defined];
        }
        let is_julia = self.language() == Language::Typed && line.kind == LineKind::Instruction;
        if !is_julia && named().next().is_none() {
            return Vec::new();
        }
        let mut methods = self.called_methods();
        methods.retain(|method| {
            named().any(|it| it.name() == method.name())
                || is_julia && mentions(&line.text, method.name())
        });
        methods
    }
}

/// Whether a line of Julia calls `name`, or takes it from its module to call it later.
fn mentions(line: &str, name: &str) -> bool {
    let is_in_name = |byte: u8| byte == b'!' || byte != b'.' && lex::is_word_byte(byte);
    line.match_indices(name).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + name.len()..]);
        let is_called = after.trim_start_matches(['"', ')', '.']).starts_with('(');
        !before.bytes().next_back().is_some_and(is_in_name)
            && !after.bytes().next().is_some_and(is_in_name)
            && (is_called || before.ends_with('.') && !before.contains("::"))
    })
}

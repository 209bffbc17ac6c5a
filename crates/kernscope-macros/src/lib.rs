//! The `#[instrument]` attribute. Use it through `kernscope-record`.

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

/// Times each call of a function, under the label `file::line::function`.
#[proc_macro_attribute]
pub fn instrument(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = item.clone().into_iter().collect();
    let position = |keyword| {
        tokens.iter().position(
            |token| matches!(token, TokenTree::Ident(word) if word.to_string() == keyword),
        )
    };
    let (is_async, name) = (
        position("async").is_some(),
        position("fn").and_then(|at| tokens.get(at + 1)).map(TokenTree::span),
    );
    let complaint = match (tokens.last_mut(), name) {
        _ if !arguments.is_empty() => "`instrument` takes no arguments; for a name, use `region!`",
        _ if is_async => {
            "a scope must end on the thread where it began, so it cannot span an `async fn`"
        }
        (Some(TokenTree::Group(body)), Some(name)) if body.delimiter() == Delimiter::Brace => {
            let mut inner: Vec<TokenTree> = body.stream().into_iter().collect();
            // Inner attributes, each `#`, `!` and a group, must stay first.
            let is_attribute =
                |three: &&[TokenTree]| three[0].to_string() == "#" && three[1].to_string() == "!";
            let start = 3 * inner.chunks_exact(3).take_while(is_attribute).count();
            inner.splice(start..start, code("::kernscope_record::scope!();", name));
            let mut timed = Group::new(Delimiter::Brace, inner.into_iter().collect());
            timed.set_span(body.span());
            *body = timed;
            return tokens.into_iter().collect();
        }
        _ => "`instrument` goes on a function with a body",
    };
    code(&format!("compile_error!({complaint:?});"), Span::call_site()).chain(item).collect()
}

/// The span is what `line!()` will report.
fn code(text: &str, span: Span) -> impl Iterator<Item = TokenTree> + use<> {
    text.parse::<TokenStream>().unwrap_or_default().into_iter().map(move |mut token| {
        token.set_span(span);
        token
    })
}

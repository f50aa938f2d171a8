//! The events of libyaml's parser, for one section of a file.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{BufReader, Chain, Cursor, Read};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use libyaml_safer::{EventData, Parser};

use super::Unreadable;
use super::split::Section;

thread_local! {
    static IS_PARSING: Cell<bool> = const { Cell::new(false) };
}

/// libyaml-safer 0.3 panics on a tag that a comma follows, as in `[!!str, a]`. That is bad input, and no bug to report.
fn catch_quietly<T>(parse: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_PARSING.get() {
                report(panic);
            }
        }));
    });
    IS_PARSING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_PARSING.set(false);
    result.ok()
}

/// A section's bytes, and the line break that it may lack.
type Input<'a> = Chain<Cursor<Cow<'a, [u8]>>, &'static [u8]>;

pub(super) struct Events<'a> {
    parser: Parser<BufReader<Input<'a>>>,
    offset: usize,
    /// libyaml puts the end of the input on the line after this one.
    last_line: usize,
    /// The line of the file on which the last event started.
    pub line: usize,
    /// The bytes of the last event in the section.
    pub span: Range<usize>,
}

impl<'a> Events<'a> {
    pub fn new(Section { offset, text }: Section<'a>) -> Self {
        // kubectl ends the last line too, which shows in a block scalar.
        let ending: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
        let last_line = offset + text.bytes().filter(|byte| *byte == b'\n').count() + ending.len();
        let bytes = match text {
            Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
            Cow::Owned(text) => Cow::Owned(text.into_bytes()),
        };
        let mut parser = Parser::new();
        parser.set_encoding(libyaml_safer::Encoding::Utf8);
        parser.set_input(BufReader::new(Cursor::new(bytes).chain(ending)));
        Self { parser, offset, last_line, line: offset + 1, span: 0..0 }
    }

    /// An error at the last event.
    pub fn error(&self, problem: impl std::fmt::Display) -> Unreadable {
        Unreadable::new(format!("line {}: {problem}", self.line))
    }

    pub fn next(&mut self) -> Result<EventData, Unreadable> {
        let parsed =
            catch_quietly(|| self.parser.parse()).ok_or_else(|| self.error("what follows is not valid YAML"))?;
        let line_of = |mark: libyaml_safer::Mark| self.last_line.min(self.offset + mark.line as usize + 1);
        match parsed {
            Ok(event) => {
                self.line = line_of(event.start_mark);
                self.span = event.start_mark.index as usize..event.end_mark.index as usize;
                Ok(event.data)
            }
            Err(error) => {
                let context = error.context().zip(error.context_mark());
                let context =
                    context.map(|(context, mark)| format!(" {context} that starts on line {}", line_of(mark)));
                let problem = format!("{}{}", error.problem(), context.unwrap_or_default());
                Err(Unreadable::new(match error.problem_mark() {
                    Some(mark) if self.offset + mark.line as usize >= self.last_line => {
                        format!("the end of line {}: {problem}", self.last_line)
                    }
                    Some(mark) => format!("line {}, column {}: {problem}", line_of(mark), mark.column + 1),
                    None => format!("line {} or later: {problem}", self.line),
                }))
            }
        }
    }
}

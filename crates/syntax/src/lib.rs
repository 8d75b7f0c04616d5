//! The definitions in a source file, and its uses of names. No I/O.
//!
//! A language is a grammar, a query and a row in `language.rs`. The query only gives nodes their
//! roles (`role.rs`), and one reader makes an outline from the roles, whatever the language.

mod excerpt;
mod imports;
mod language;
mod macros;
mod names;
mod origin;
mod outline;
mod parameter;
mod query;
mod reader;
mod role;
mod scopes;
mod signature;
mod spellings;
mod text;
mod tree;
mod validity;

pub use excerpt::Focus;
pub use language::{Language, Reach};
pub use origin::Origin;
pub use outline::{Definition, Import, Kind, Outline, Receiver, Use, UseKind};
pub use signature::Shift;
pub use validity::{Break, error_lines, find_break};

//! Writes the C++ definitions of a kernel's element types and operators.

use std::fmt::Write;

use super::{Operand, Tracer, Value};
use crate::element::Leaf;

/// Functions of more statements are called rather than inlined at each of a kernel's many uses.
const INLINED_STATEMENTS: usize = 96;

pub(crate) struct Source {
    text: String,
    /// The layout and alignment of each struct that has been defined.
    records: Vec<(Vec<Leaf>, usize)>,
}

impl Source {
    pub fn new() -> Self {
        Self { text: "#include \"number.cuh\"\n".into(), records: Vec::new() }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// Defines `name` as the type `T`.
    pub fn alias<T: Operand>(&mut self, name: &str) {
        let definition = self.type_name::<T>();
        _ = writeln!(self.text, "using {name} = {definition};");
    }

    pub fn constant(&mut self, name: &str, value: bool) {
        _ = writeln!(self.text, "constexpr bool {name} = {value};");
    }

    /// Defines the function `name` of one parameter.
    pub fn unary<A: Operand, R: Operand>(
        &mut self,
        name: &str,
        function: impl FnOnce(Value<Tracer, A>) -> Value<Tracer, R>,
    ) {
        let parameters = format!("{} a", self.type_name::<A>());
        self.function(name, &parameters, function(parameter("a")));
    }

    /// Defines the function `name` of two parameters.
    pub fn binary<A: Operand, R: Operand>(
        &mut self,
        name: &str,
        function: impl FnOnce(Value<Tracer, A>, Value<Tracer, A>) -> Value<Tracer, R>,
    ) {
        let parameters = format!("{0} a, {0} b", self.type_name::<A>());
        self.function(name, &parameters, function(parameter("a"), parameter("b")));
    }

    fn function<R: Operand>(&mut self, name: &str, parameters: &str, result: Value<Tracer, R>) {
        let (statements, scalars) = Tracer::finish(result);
        let inlined = statements.lines().count() <= INLINED_STATEMENTS;
        let kind = if inlined { "DEVICE" } else { "DEVICE_OUTLINED" };
        let (returned, scalars) = (self.type_name::<R>(), scalars.join(", "));
        _ = writeln!(
            self.text,
            "{kind} {returned} {name}({parameters}) {{\n{statements}  return {returned}{{{scalars}}};\n}}"
        );
    }

    /// A type of several scalars becomes a flat struct, asserted to have rustc's layout.
    fn type_name<T: Operand>(&mut self) -> String {
        let record = (T::layout(), device_alignment::<T>());
        if let [scalar] = record.0[..] {
            return scalar.name.into();
        }
        let known = self.records.iter().position(|other| *other == record);
        let name = format!("Record{}", known.unwrap_or(self.records.len()));
        if known.is_none() {
            let (text, (leaves, alignment)) = (&mut self.text, &record);
            _ = writeln!(text, "struct alignas({alignment}) {name} {{");
            for (k, leaf) in leaves.iter().enumerate() {
                _ = writeln!(text, "  {} m{k};", leaf.name);
            }
            _ = writeln!(text, "}};\nstatic_assert(sizeof({name}) == {});", size_of::<T>());
            for (k, leaf) in leaves.iter().enumerate() {
                _ = writeln!(text, "static_assert(OFFSET_OF({name}, m{k}) == {});", leaf.offset);
            }
            self.records.push(record);
        }
        name
    }
}

/// No access is wider than 16 bytes, so a GPU has no use for a stricter alignment.
pub(crate) const fn device_alignment<T>() -> usize {
    if align_of::<T>() < 16 { align_of::<T>() } else { 16 }
}

fn parameter<T: Operand>(name: &str) -> Value<Tracer, T> {
    let is_scalar = T::layout().len() == 1;
    Tracer::parameter(|k| if is_scalar { name.into() } else { format!("{name}.m{k}") })
}

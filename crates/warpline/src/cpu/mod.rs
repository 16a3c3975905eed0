//! What the primitives are built from on the CPU: threads, the tree order and memory traffic.

pub mod memory;
pub mod relay;
pub mod tree;

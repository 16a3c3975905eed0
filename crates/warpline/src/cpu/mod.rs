//! What the primitives are built from on the CPU: threads, SIMD, the tree order and memory traffic.

pub mod lanes;
pub mod memory;
pub mod relay;
pub mod tree;

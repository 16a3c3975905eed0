//! The runs of columns on a GPU. Neighbouring threads take the same run of neighbouring lines.

pub mod reduce;
pub mod scan;

//! Buffers that carry their layout.

use warpline::blas::{self, Layout, MultiBatch, StridedBatch};

use crate::support::devices;

#[test]
fn vectors_are_indexed_in_their_own_order() {
    for device in &devices() {
        let layout = Layout::new(3).inc(-2).batches(2, 1);
        let mut batch =
            StridedBatch::upload(device, layout, &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        let (second, own) = batch.vector_mut(1).unwrap();
        blas::scal(device, 10.0, second, own).unwrap();
        assert_eq!(batch.vector_to_vec(0).unwrap(), [4.0, 2.0, 0.0]);
        assert_eq!(batch.vector_to_vec(1).unwrap(), [50.0, 30.0, 10.0]);
        assert_eq!(batch.vector(2).unwrap_err().to_string(), "`batch` is 2, but there are only 2");
        assert!(StridedBatch::upload(device, layout, &[0u8; 5]).is_err());
        assert_eq!(
            StridedBatch::upload(device, layout, &[7u8; 9]).unwrap().to_vec().unwrap(),
            [7u8; 6]
        );
        let empty = StridedBatch::<u8>::zeros(device, Layout::new(0).batches(3, 9)).unwrap();
        assert!(empty.vector_to_vec(2).unwrap().is_empty());
    }
}

#[test]
fn copies_start_at_multiples_of_256_bytes() {
    let (layout, items) =
        (Layout::new(127).batches(10, 127), Vec::from_iter((0..1270).map(|k| k as f32)));
    for device in &devices() {
        let mut copies = MultiBatch::upload(device, layout, 3, &items).unwrap();
        assert_eq!(copies.pitch(), 1280);
        for copy in (0..3).map(|k| copies.copy(k).unwrap()) {
            assert_eq!((copy.as_ptr().addr() % 256, &copy.to_vec().unwrap()), (0, &items));
        }
        assert!(copies.copy_mut(3).is_err());
        let other = StridedBatch::zeros(device, Layout::new(1270)).unwrap();
        assert!(copies.broadcast(&other).unwrap_err().to_string().contains("but the copies have"));
        assert_eq!(MultiBatch::<[u8; 3]>::zeros(device, layout, 2).unwrap().pitch() * 3 % 256, 0);
        assert!(MultiBatch::<u8>::zeros(device, layout, usize::MAX).is_err());
    }
}

//! Positions and indices past 32 bits.

use warpline::{
    Reduce,
    blas::{self, Layout},
    f16,
    op::Sum,
};

use crate::support::real_devices;

#[test]
#[ignore = "takes 8 GiB"]
fn n_times_inc_past_2_to_the_32() {
    let layout = Layout::new(1025).inc(1 << 22);
    for device in &real_devices() {
        let mut x = device.zeros::<f16>(layout.span().unwrap()).unwrap();
        let counts =
            device.upload(&Vec::from_iter((0..1025).map(|k| f16::from_f32(k as f32)))).unwrap();
        blas::copy(device, &counts, Layout::new(1025), &mut x, layout).unwrap();
        blas::scal(device, 2.0, &mut x, Layout::new((1 << 32) + 1)).unwrap();
        assert_eq!(x.slice(1 << 32..).to_vec().unwrap(), [f16::from_f32(2048.0)]);

        let (one, mut sum) = (device.upload(&[f16::ONE]).unwrap(), device.zeros(1).unwrap());
        blas::dot(device, &x, layout.inc(-1 << 22), &one, layout.inc(0), &mut sum).unwrap();
        assert_eq!(sum.to_vec().unwrap(), [1024.0 * 1025.0]);
        Reduce::new(Sum).run(device, &x, &mut sum).unwrap();
        assert_eq!(sum.to_vec().unwrap(), [1024.0 * 1025.0]);
        let mut index = device.zeros(1).unwrap();
        Reduce::arg_max().run(device, &x, &mut index).unwrap();
        assert_eq!(index.to_vec().unwrap(), [1 << 32]);
    }
}

//! The BLAS routines that are more than one expression, with branches where the library selects.

/// Where each of a vector's items lies, in their order.
pub fn positions(n: usize, inc: isize, start: usize) -> impl Iterator<Item = usize> {
    (0..n).map(move |i| start + inc.unsigned_abs() * if inc < 0 { n - 1 - i } else { i })
}

/// The index of the first NaN, or else of the first item that no other `beats`.
pub fn extreme<T: PartialOrd>(items: &[T], beats: impl Fn(&T, &T) -> bool) -> Option<usize> {
    let best =
        (0..items.len()).reduce(|best, at| if beats(&items[at], &items[best]) { at } else { best });
    items.iter().position(|item| item.partial_cmp(item).is_none()).or(best)
}

fn tree_sum(items: impl Iterator<Item = f64>) -> f64 {
    crate::reduce(items, None, |left, right| left + right).unwrap_or(0.0)
}

/// `f32` or `f64`. A complex number is its two parts.
pub trait Real: Sized {
    /// Of a real vector, given items of one part, or of a complex one.
    fn nrm2<const PARTS: usize>(items: &[[Self; PARTS]]) -> Self;
    /// The new `a` and `b`, and `c` and `s`.
    fn rotg(a: Self, b: Self) -> [Self; 4];
    /// The new `a`, and `c` and `s`.
    fn complex_rotg(a: [Self; 2], b: [Self; 2]) -> ([Self; 2], Self, [Self; 2]);
    /// The new `x` and `y`.
    fn rotm(x: Self, y: Self, rotation: [Self; 5]) -> [Self; 2];
    /// The new `d1`, `d2` and `x1`.
    fn rotmg(d1: Self, d2: Self, x1: Self, y1: Self, rotation: &mut [Self; 5]) -> [Self; 3];
}

fn single_nrm2<const PARTS: usize>(items: &[[f32; PARTS]]) -> f32 {
    let square = |item: &[f32; PARTS]| item.iter().map(|&part| f64::from(part).powi(2)).sum();
    tree_sum(items.iter().map(square)).sqrt() as f32
}

fn double_nrm2<const PARTS: usize>(items: &[[f64; PARTS]]) -> f64 {
    let two = |exponent| 2f64.powi(exponent);
    let class = |x: f64| if x.abs() < two(-511) { 0 } else { 1 + usize::from(x.abs() > two(486)) };
    let scales = [two(537), 1.0, two(-538)];
    let [small, medium, big] = [0, 1, 2].map(|k| {
        let square = |&x: &f64| if class(x) == k { (x * scales[k]).powi(2) } else { 0.0 };
        tree_sum(items.iter().map(|item| item.iter().map(square).sum()))
    });
    let with_medium = |sum: f64, scale: f64| (sum + medium * scale * scale).sqrt() / scale;
    if big > 0.0 {
        with_medium(big, scales[2])
    } else if medium < two(-100) {
        with_medium(small, scales[0])
    } else {
        medium.sqrt()
    }
}

macro_rules! real {
    ($t:ident, $nrm2:ident, $least_scale:literal, $greatest_scale:literal) => {
        impl Real for $t {
            fn nrm2<const PARTS: usize>(items: &[[$t; PARTS]]) -> $t {
                $nrm2(items)
            }

            fn rotg(a: $t, b: $t) -> [$t; 4] {
                if b == 0.0 {
                    return [a, 0.0, 1.0, 0.0];
                }
                if a == 0.0 {
                    return [b, 1.0, 0.0, 1.0];
                }
                let scale = a.abs().max(b.abs()).max($t::MIN_POSITIVE).min(2.0 / $t::MIN_POSITIVE);
                let length = scale * ((a / scale).powi(2) + (b / scale).powi(2)).sqrt();
                let r = length.copysign(if a.abs() > b.abs() { a } else { b });
                let (c, s) = (a / r, b / r);
                let z = if a.abs() > b.abs() {
                    s
                } else if c != 0.0 {
                    1.0 / c
                } else {
                    1.0
                };
                [r, z, c, s]
            }

            fn complex_rotg(f: [$t; 2], g: [$t; 2]) -> ([$t; 2], $t, [$t; 2]) {
                let (least, most) = ($t::MIN_POSITIVE, 2.0 / $t::MIN_POSITIVE);
                let size = |z: [$t; 2]| z[0].abs().max(z[1].abs());
                let safe = |size: $t| size.max(least).min(most);
                let is_moderate =
                    |z, share: $t| least.sqrt() < size(z) && size(z) < (most / share).sqrt();
                let square = |z: [$t; 2]| z[0] * z[0] + z[1] * z[1];
                let over = |z: [$t; 2], divisor: $t| z.map(|part| part / divisor);
                if g == [0.0; 2] {
                    return (f, 1.0, [0.0; 2]);
                }
                if f == [0.0; 2] {
                    let on_an_axis = g.contains(&0.0);
                    let u = if on_an_axis || is_moderate(g, 2.0) { 1.0 } else { safe(size(g)) };
                    let g = over(g, u);
                    let d = if on_an_axis { g[0].abs() + g[1].abs() } else { square(g).sqrt() };
                    return ([d * u, 0.0], 0.0, over([g[0], -g[1]], d));
                }
                let u = if is_moderate(f, 4.0) && is_moderate(g, 4.0) {
                    1.0
                } else {
                    safe(size(f).max(size(g)))
                };
                let v = if size(f) / u < least.sqrt() { safe(size(f)) } else { u };
                let (f, g, w) = (over(f, v), over(g, u), v / u);
                let (f2, h2) = (square(f), square(f) * (w * w) + square(g));
                let d = (f2 * h2).sqrt();
                let (c, r, t) = if f2 >= h2 * least {
                    let c = (f2 / h2).sqrt();
                    let is_safe = f2 > least.sqrt() && h2 < (most / 4.0).sqrt() * 2.0;
                    (c, over(f, c), if is_safe { over(f, d) } else { over(over(f, c), h2) })
                } else {
                    let c = f2 / d;
                    (
                        c,
                        if c >= least { over(f, c) } else { f.map(|part| part * (h2 / d)) },
                        over(f, d),
                    )
                };
                (
                    r.map(|part| part * u),
                    c * w,
                    [g[0] * t[0] + g[1] * t[1], g[0] * t[1] - g[1] * t[0]],
                )
            }

            fn rotm(x: $t, y: $t, [flag, h11, h21, h12, h22]: [$t; 5]) -> [$t; 2] {
                match flag {
                    -2.0 => [x, y],
                    0.0 => [x + y * h12, x * h21 + y],
                    ..0.0 => [x * h11 + y * h12, x * h21 + y * h22],
                    _ => [x * h11 + y, -x + y * h22],
                }
            }

            fn rotmg(d1: $t, d2: $t, x1: $t, y1: $t, rotation: &mut [$t; 5]) -> [$t; 3] {
                let (p1, p2) = (d1 * x1, d2 * y1);
                if p2 == 0.0 && (d1 >= 0.0 || d1.is_nan()) {
                    rotation[0] = -2.0;
                    return [d1, d2, x1];
                }
                let (h21, h12, h11, h22) = (-y1 / x1, p2 / p1, p1 / p2, x1 / y1);
                let (x_leads, u, v) =
                    ((p1 * x1).abs() > (p2 * y1).abs(), 1.0 - h12 * h21, 1.0 + h11 * h22);
                // Each row of the matrix, with its scale; the first also with `x1`.
                let (mut flag, mut rows) = if d1 < 0.0 || !x_leads && p2 * y1 < 0.0 {
                    (-1.0, [(0.0, [0.0; 3]); 2])
                } else if !x_leads {
                    (1.0, [(d2 / v, [h11, 1.0, y1 * v]), (d1 / v, [-1.0, h22, 0.0])])
                } else if u > 0.0 {
                    (0.0, [(d1 / u, [1.0, h12, x1 * u]), (d2 / u, [h21, 1.0, 0.0])])
                } else {
                    (-1.0, [(0.0, [0.0; 3]); 2])
                };
                for (scale, row) in rows.iter_mut().filter(|row| row.0 != 0.0 && row.0.is_finite())
                {
                    let mut factor: $t = 1.0;
                    while scale.abs() <= $least_scale || scale.abs() >= $greatest_scale {
                        let step: $t = if scale.abs() < 1.0 { 4096.0 } else { 1.0 / 4096.0 };
                        (*scale, factor, flag) = (*scale * step * step, factor / step, -1.0);
                    }
                    *row = row.map(|entry| entry * factor);
                }
                let [(d1, [h11, h12, x1]), (d2, [h21, h22, _])] = rows;
                rotation[0] = flag;
                if flag != 0.0 {
                    (rotation[1], rotation[4]) = (h11, h22);
                }
                if flag != 1.0 {
                    (rotation[2], rotation[3]) = (h21, h12);
                }
                [d1, d2, x1]
            }
        }
    };
}
real!(f32, single_nrm2, 5.96046e-8, 1.67772e7);
real!(f64, double_nrm2, 5.9604645e-8, 16777216.0);

//! McNemar's exact test.

/// The two-sided p-value, where `a` pairs differ one way and `b` the other: twice the chance that
/// a fair coin splits them at least as unevenly.
pub fn mcnemar(a: usize, b: usize) -> f64 {
    let (pairs, fewer) = (a as f64 + b as f64, a.min(b));
    // The tail is summed relative to its largest term, since 2^-n alone would underflow.
    let (mut term, mut tail, mut log_largest) = (1.0, 1.0, -pairs * std::f64::consts::LN_2);
    for k in (1..=fewer).rev() {
        let ratio = k as f64 / (pairs - k as f64 + 1.0);
        term *= ratio;
        tail += term;
        log_largest -= ratio.ln();
    }
    if pairs < 1000.0 {
        // Without logarithms a small case is exact, so p = 1/16 is not below a level of 0.0625.
        let ways = (1..=fewer).fold(1.0, |ways, k| ways * (pairs - k as f64 + 1.0) / k as f64);
        return (2.0 * ways * 0.5_f64.powi(pairs as i32) * tail).min(1.0);
    }
    (2.0 * log_largest.exp() * tail).min(1.0)
}

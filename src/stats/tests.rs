//! Our models against smartcore's, and the tests against known values.

use proptest::collection::btree_set;
use smartcore::ensemble::random_forest_classifier::{RandomForestClassifier, RandomForestClassifierParameters};
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::logistic_regression::{LogisticRegression, LogisticRegressionParameters};

use super::bootstrap::Bootstrap;
use super::correlation::{Concordance, pair_fidelity, rank_biased_overlap, tau_ap};
use super::forest::{Forest, Settings};
use super::logistic::Logistic;
use super::ridge::{Linear, Point};
use super::significance::{Standard, Test};
use super::{Block, FeatureSet, Ratio, Row, Rows, Seed, TrainingRows};
use crate::property::check;

const FEATURES: usize = 6;

/// Of the first six features, 0 mostly decides, 1 speaks against the label, and 5 is constant.
fn rows(count: usize, seed: u64) -> Rows {
    let mut rng = Seed(seed).rng();
    let block = |_| {
        let (speaks, signs) = (rng.u64(..32), rng.u64(..32));
        let block = Block { positive: speaks & signs, negative: speaks & !signs };
        let value = |feature| f64::from(Row(&[block]).get(feature));
        let margin = 3.0 * value(0) - 1.5 * value(1) + value(2) * value(3).abs();
        if rng.f64() < 1.0 / (1.0 + (-margin).exp()) { block } else { -block }
    };
    narrow((0..count).map(block))
}

fn narrow(blocks: impl IntoIterator<Item = Block>) -> Rows {
    Rows { width: 1, blocks: blocks.into_iter().collect() }
}

fn training(rows: &Rows) -> TrainingRows {
    TrainingRows::of(&FeatureSet::all(FEATURES), rows.iter())
}

fn mirrored(rows: &Rows) -> (DenseMatrix<f64>, Vec<i32>) {
    let both = rows.iter().flat_map(|row| [(row, 1), (row, -1)]);
    let matrix =
        both.map(|(row, sign)| (0..FEATURES).map(|feature| (sign * row.get(feature)).into()).collect()).collect();
    (DenseMatrix::from_2d_vec(&matrix).unwrap(), [1, 0].repeat(rows.count()))
}

fn forest(training: &TrainingRows) -> Forest<'_> {
    Forest { training, settings: Settings::PAPER, seed: Seed(1) }
}

fn accuracy(margins: &[f64]) -> f64 {
    margins.iter().map(|&margin| if margin == 0.0 { 0.5 } else { f64::from(margin > 0.0) }).sum::<f64>()
        / margins.len() as f64
}

#[test]
fn rows_of_several_blocks_are_fitted_as_well_as_the_same_features_in_one() {
    // Feature `n` moves to bit `n` of block `n`, and the other 378 are constant.
    let spread = |rows: &Rows| {
        let blocks = |&block: &Block| {
            (0..FEATURES)
                .map(move |at| Block { positive: block.positive & 1 << at, negative: block.negative & 1 << at })
        };
        Rows { width: FEATURES, blocks: rows.blocks.iter().flat_map(blocks).collect() }
    };
    let (train, test) = (rows(3000, 1), rows(3000, 2));
    let wide = TrainingRows::of(&FeatureSet::all(FEATURES * Block::WIDTH), spread(&train).iter());
    let (margins, importance) = forest(&wide).margins_and_importance(&spread(&test));
    assert!((accuracy(&margins) - accuracy(&forest(&training(&train)).margins(&test))).abs() < 0.01);
    assert!(importance[0].signed > 0.5 && importance[Block::WIDTH + 1].signed < -0.1);
    assert_eq!(margins, forest(&wide).margins(&spread(&test)));
    let (of_wide, of_narrow) = (Logistic::fit(&wide), Logistic::fit(&training(&train)));
    assert!((0..FEATURES).all(|at| (of_wide.weights[at * Block::WIDTH + at] - of_narrow.weights[at]).abs() < 1e-3));
}

#[test]
fn the_forest_is_as_accurate_as_smartcores() {
    let (train, test) = (rows(5000, 1), rows(5000, 2));
    let ours = accuracy(&forest(&training(&train)).margins(&test));
    let ((x, y), (test_x, test_y)) = (mirrored(&train), mirrored(&test));
    // smartcore makes a leaf when the features it drew are constant, so it is given all of them.
    let parameters = RandomForestClassifierParameters::default().with_m(FEATURES).with_n_trees(16).with_max_depth(20);
    let predicted = RandomForestClassifier::fit(&x, &y, parameters).unwrap().predict(&test_x).unwrap();
    let theirs = predicted.iter().zip(&test_y).filter(|(a, b)| a == b).count() as f64 / test_y.len() as f64;
    assert!(ours > 0.75 && (ours - theirs).abs() < 0.01, "{ours} against {theirs}");
}

#[test]
fn leaving_branches_ungrown_changes_no_prediction() {
    let (examples, test) = (training(&rows(500, 3)), rows(50, 4));
    let whole = forest(&examples).margins_and_importance(&test).0;
    assert_eq!(whole, forest(&examples).margins(&test));
    assert_eq!(whole[..1], forest(&examples).margins(&narrow([test.blocks[0]])));
    assert_eq!(forest(&examples).margins(&narrow([-test.blocks[0], Block::default()])), [-whole[0], 0.0]);
}

#[test]
fn importance_finds_the_deciding_features_and_their_direction() {
    let (_, importance) = forest(&training(&rows(5000, 5))).margins_and_importance(&narrow([]));
    assert!((importance.iter().map(|feature| feature.share).sum::<f64>() - 1.0).abs() < 1e-9);
    assert!(importance[0].signed > 0.5 && importance[1].signed < -0.1 && importance[4].share < 0.05, "{importance:?}");
    assert_eq!(importance[5].share, 0.0);
}

#[test]
fn a_leaf_holds_at_least_the_minimum() {
    let examples = training(&narrow([Block { positive: 1, negative: 0 }; 50]));
    let margin = |min_leaf| {
        Forest { settings: Settings { min_leaf, ..Settings::PAPER }, ..forest(&examples) }.margins(examples.rows())[0]
    };
    assert_eq!((margin(20), margin(51)), (1.0, 0.0));
}

#[test]
fn logistic_weights_equal_smartcores() {
    let train = rows(500, 6);
    let (x, y) = mirrored(&train);
    let theirs = LogisticRegression::fit(&x, &y, LogisticRegressionParameters::default().with_alpha(1.0)).unwrap();
    let ours = Logistic::fit(&training(&train));
    for feature in 0..FEATURES {
        assert!((ours.weights[feature] - theirs.coefficients().get((0, feature))).abs() < 0.005, "{ours:?}");
    }
}

#[test]
fn a_bootstrap_interval_has_the_width_that_theory_gives() {
    // 400 coins have a standard error of 0.025.
    let estimate = Bootstrap::of((0..400).map(|coin| Ratio::new(coin % 2, 1)), Seed(0));
    let [low, high] = estimate.interval.unwrap();
    assert_eq!(estimate.mean, Some(0.5));
    assert!((low - 0.451).abs() < 0.008 && (high - 0.549).abs() < 0.008, "{low} {high}");
    assert_eq!(Bootstrap::of([Ratio::new(1, 2)], Seed(0)).interval, None);
    assert_eq!(Bootstrap::of([Ratio::default(); 3], Seed(0)).mean, None);
}

#[test]
fn the_paired_test_gives_students_own_result() {
    let sleep = Test::student(&[1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]).unwrap();
    assert!((sleep.p - 0.002833).abs() < 1e-6 && sleep.for_a_fall().p == 1.0);
    assert_eq!(Test::student(&[-1.0; 4]).unwrap().for_a_fall().p, 0.0625);
    assert_eq!(Test::student(&[0.0; 4]).unwrap().p, 1.0);
    assert_eq!(Test::student(&[1.0]), None);
}

#[test]
fn a_claim_needs_a_corrected_p_and_the_least_effect() {
    let tests = [Some((1.0, 0.04)), Some((1.0, 0.01)), None, Some((1.0, 0.03)), Some((0.01, 0.0))];
    let decided =
        Standard::with_least_effect(0.1).decide_all(&tests.map(|test| test.map(|(effect, p)| Test { effect, p })));
    let found: Vec<_> = decided.iter().map(|decision| decision.map(|found| (found.p, found.significant))).collect();
    assert_eq!(found, [Some((0.06, false)), Some((0.03, true)), None, Some((0.06, false)), Some((0.0, false))]);
}

#[test]
fn tests_of_rates_hold_their_level_on_few_and_uneven_groups() {
    let (mut rng, standard) = (fastrand::Rng::with_seed(0), Standard::with_least_effect(0.0));
    for groups in [5, 8, 15, 50] {
        let mut claims = [0, 0];
        for _ in 0..1000 {
            let [first, second] = [(); 2].map(|()| {
                let group = |_| {
                    let whole = (1.0 / (0.002 + rng.f64())).ceil();
                    Ratio::new(rng.u32(..=whole as u32), whole)
                };
                (0..groups).map(group).collect::<Vec<_>>()
            });
            for (claims, test) in
                claims.iter_mut().zip([Test::of_rate(&first, 0.5), Test::between_rates(&first, &second)])
            {
                *claims += u32::from(standard.decide(test.unwrap()).significant);
            }
        }
        assert!(claims.iter().all(|&claims| claims <= 65), "{claims:?} at {groups}");
    }
}

#[test]
fn an_interval_from_five_groups_holds_the_true_rate_nine_times_in_ten() {
    let mut rng = fastrand::Rng::with_seed(0);
    let covers = |_: &u32| {
        let groups: Vec<_> = (0..5).map(|_| Ratio::new(rng.f64(), 1)).collect();
        Bootstrap::of(groups, Seed(0)).interval.is_some_and(|[low, high]| low < 0.5 && high > 0.5)
    };
    assert!((0..400).filter(covers).count() >= 360);
}

#[test]
fn folds_are_even_and_ignore_the_order_of_the_items() {
    check(50, btree_set("[a-z0-9]{1,4}", 0..40), |names| {
        let forward = Seed(0).deal(names.iter().map(String::as_str), 5);
        let mut backward = Seed(0).deal(names.iter().rev().map(String::as_str), 5);
        backward.reverse();
        assert_eq!(forward, backward);
        for fold in 0..5 {
            assert_eq!(forward.iter().filter(|&&dealt| dealt == fold).count(), (names.len() + 4 - fold) / 5);
        }
    });
}

#[test]
fn rank_correlations_give_the_known_values() {
    let reference = [4.0, 3.0, 2.0, 1.0];
    for (order, scores, expected) in
        [(b"BACD", [3.0, 4.0, 2.0, 1.0], "0.667 0.333 0.709"), (b"ABDC", [4.0, 3.0, 1.0, 2.0], "0.667 0.778 0.921")]
    {
        let (tau, top_weighted) =
            (Concordance::Kendall.of(&reference, &scores).unwrap(), tau_ap(&reference, &scores).unwrap());
        assert_eq!(format!("{tau:.3} {top_weighted:.3} {:.3}", rank_biased_overlap(b"ABCD", order, 4)), expected);
    }
    assert_eq!((pair_fidelity(&reference, &[0.0; 4]), pair_fidelity(&[0.0; 4], &reference)), (Some(0.5), None));
}

#[test]
fn ridge_finds_a_line_and_heeds_weights() {
    let point = |x: f64, target, weight| Point { features: vec![x], target, weight };
    let points = [point(0.0, 1.0, 1.0), point(1.0, 3.0, 2.0), point(2.0, 5.0, 1.0), point(3.0, -50.0, 0.0)];
    assert!((Linear::fit(&points.each_ref(), 1e-9).unwrap().predict(&[10.0]) - 21.0).abs() < 1e-6);
}

#[test]
fn kept_trees_give_the_margins_of_the_forest() {
    let mut rng = Seed(0).rng();
    let mut block = |_| {
        let positive = rng.u64(..) & rng.u64(..);
        Block { positive, negative: rng.u64(..) & rng.u64(..) & !positive }
    };
    for width in [1, 3] {
        let rows = Rows { width, blocks: (0..400 * width).map(&mut block).collect() };
        let training = TrainingRows::of(&FeatureSet::all(64 * width), rows.iter().filter(|row| row.get(3) >= 0));
        let forest = Forest { training: &training, settings: Settings::smoothed(&training), seed: Seed(1) };
        let trees = forest.trees();
        assert_eq!(Vec::from_iter(rows.iter().map(|row| trees.margin(row))), forest.margins(&rows));
    }
}

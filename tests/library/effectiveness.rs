//! The effectiveness measures on a case small enough to work out. The values are pytrec_eval's too.

use exir::{Metric, Qrels, Run};

#[test]
fn measures_have_trec_evals_values_with_ties_gaps_and_odd_grades() {
    // Query 1 has a tie, which goes to the higher id, an unjudged result, a negative grade, and a
    // relevant document that is not found. Query 2 has nothing relevant, 3 no judgments, and 4 no results.
    let run = [
        ("1", "a", 5.0),
        ("1", "b", 4.0),
        ("1", "c", 4.0),
        ("1", "x", 3.0),
        ("1", "d", 2.0),
        ("2", "a", 1.0),
        ("3", "a", 1.0),
    ];
    let qrels = [
        ("1", "a", -1.0),
        ("1", "b", 3.0),
        ("1", "c", 1.0),
        ("1", "d", 2.0),
        ("1", "e", 2.0),
        ("2", "a", 0.0),
        ("4", "a", 1.0),
    ];
    let (run, qrels) = (Run::new("run", run).unwrap(), Qrels::new(qrels).unwrap());
    let discounted =
        |grades: &[f64]| (2..).zip(grades).map(|(place, grade)| grade / f64::from(place).log2()).sum::<f64>();
    for (measure, relevant_from, expected) in [
        ("nDCG@10", 1.0, discounted(&[0.0, 1.0, 3.0, 0.0, 2.0]) / discounted(&[3.0, 2.0, 2.0, 1.0])),
        ("nDCG@2", 2.0, discounted(&[0.0, 1.0]) / discounted(&[3.0, 2.0])),
        ("AP", 1.0, (1.0 / 2.0 + 2.0 / 3.0 + 3.0 / 5.0) / 4.0),
        ("AP", 2.0, (1.0 / 3.0 + 2.0 / 5.0) / 3.0),
        ("AP@3", 1.0, (1.0 / 2.0 + 2.0 / 3.0) / 4.0),
        ("RR", 1.0, 1.0 / 2.0),
        ("RR", 2.0, 1.0 / 3.0),
        ("P@10", 1.0, 3.0 / 10.0),
        ("R@3", 1.0, 2.0 / 4.0),
        ("R@100", 2.0, 2.0 / 3.0),
    ] {
        let scores = measure.parse::<Metric>().unwrap().by_query(&run, &qrels, relevant_from);
        let scores: Vec<_> = scores.iter().map(|(query, &score)| (&query[..], score)).collect();
        let [("1", first), ("2", 0.0)] = scores[..] else { panic!("{measure}: {scores:?}") };
        assert!((first - expected).abs() < 1e-12, "{measure} from grade {relevant_from}: {first}");
    }
}

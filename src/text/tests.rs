//! What the analyser makes of text in several languages.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use unicode_normalization::UnicodeNormalization;

use super::{Analyser, Language, Lexicon, sentences};
use crate::property::check;

fn terms(language: &str, text: &str) -> Vec<String> {
    let mut lexicon = Lexicon::new(Arc::new(Analyser::of(language.parse().unwrap())));
    lexicon.analyse(text).iter().map(|token| lexicon.string(token.term).to_owned()).collect()
}

#[test]
fn each_language_has_its_own_stems_stop_words_and_case() {
    assert_eq!(terms("en", "What are the Running dogs' e-mails?"), ["run", "dog", "e", "mail"]);
    assert_eq!(terms("de", "Die Häuser der STRASSE und Straße"), ["haus", "strass", "strass"]);
    assert_eq!(terms("tr", "ISPARTA İZMİR"), terms("tr", "ısparta izmir"));
    assert_ne!(terms("tr", "ISPARTA"), terms("tr", "isparta"));
    assert_eq!(terms("none", "The ﬁne ＡＢＣ hy\u{ad}phen हिन्दी"), ["the", "fine", "abc", "hyphen", "हिन्दी"]);
}

#[test]
fn two_ways_to_write_a_letter_are_one() {
    assert_eq!(terms("ru", "Ёлки зелёные, её"), terms("ru", "Елки зеленые, ее"));
    assert_eq!(terms("ro", "și națiunile știința"), terms("ro", "naţiunile ştiinţa"));
    assert_eq!(terms("ro", "națiunile"), terms("ro", "națiune"));
    assert_eq!(terms("el", "αυτό είναι από τους ΔΡΟΜΟΥΣ"), terms("el", "δρόμους"));
    assert_eq!(terms("ar", "فِي الكتاب"), terms("ar", "الكتاب"));
}

#[test]
fn an_analyser_that_was_stored_without_merging_them_keeps_them_apart() {
    let stored: Analyser = serde_json::from_str(r#"{"language": "ru", "stem": false, "stop_words": []}"#).unwrap();
    assert_eq!(stored.with(&Default::default()).unwrap().term("ёж").unwrap(), "ёж");
}

#[test]
fn scripts_without_spaces_are_cut_into_words() {
    assert_eq!(terms("zh", "我们喜欢音乐2024年"), ["我们", "喜欢", "音乐", "2024", "年"]);
    assert_eq!(terms("th", "ทุกสองสัปดาห์"), ["ทุก", "สอง", "สัปดาห์"]);
    assert!(terms("en", "東京は日本の首都です").len() >= 5);
}

#[test]
fn composed_and_decomposed_text_give_the_same_terms() {
    for (language, text) in [
        ("fr", "Été à l'hôtel"),
        ("ja", "データベースが動く"),
        ("ko", "한국어 문서"),
        ("tr", "İşçi"),
        ("el", "Άνθρωποι"),
    ] {
        assert_eq!(terms(language, text), terms(language, &text.nfd().collect::<String>()), "{text}");
    }
}

#[test]
fn any_text_in_any_language_gives_ordered_spans_and_terms_without_spaces() {
    let blocks = [
        0x20..0x7f_u32,
        0xa0..0x370,
        0x370..0x500,
        0x600..0x700,
        0xb80..0xc00,
        0xe00..0xe80,
        0x2000..0x2200,
        0x3040..0x3100,
        0x4e00..0x4f00,
        0xfb00..0xff00,
    ];
    let run = select(blocks.to_vec()).prop_flat_map(|block| vec(block, 1..9));
    let text = vec(run, 6).prop_map(|runs| runs.concat().into_iter().filter_map(char::from_u32).collect::<String>());
    for language in Language::all() {
        let analyser = Arc::new(Analyser::of(language));
        check(300, &text, |text| {
            let mut lexicon = Lexicon::new(Arc::clone(&analyser));
            let tokens = lexicon.analyse(&text);
            assert!(tokens.windows(2).all(|step| step[0].end <= step[1].start), "{text:?}");
            for token in tokens {
                let term = lexicon.string(token.term);
                assert!(!text[token.span()].is_empty() && !term.is_empty() && !term.contains(' '), "{text:?}");
            }
            assert!(sentences(&text).into_iter().all(|span| !text[span].is_empty()));
        });
    }
}

#[test]
fn a_language_is_detected_only_when_it_is_plain() {
    let german =
        "Die Stadt liegt am Fluss und ist seit dem Mittelalter für ihre Märkte und ihre alten Brücken bekannt.";
    assert_eq!(Language::detect(&[german; 5]).map(Language::code), Some("de"));
    assert_eq!(Language::detect(&["这座城市位于河边，自中世纪以来以市场和古桥闻名。"]).map(Language::code), Some("zh"));
    assert_eq!(Language::detect(&["a b x", "x x a"]), None);
}

#[test]
fn sentences_end_at_stops_but_not_at_abbreviations_or_decimals() {
    let text = "Dr. J. Who paid 3.50, e.g. in cash. really? \"Yes.\" 好。是";
    let found: Vec<_> = sentences(text).into_iter().map(|span| &text[span]).collect();
    assert_eq!(found, ["Dr. J. Who paid 3.50, e.g. in cash.", "really?", "\"Yes.\"", "好。", "是"]);
}

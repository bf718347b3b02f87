//! What a query finds, and in which order.

use serde_json::{Value, json};
use toolfold_core::{Catalog, DeclaredGroup, Filter, Listing, Rules, Similarity};

use crate::examples::{activate, catalog_of, listing, owned, server, strings, tool, tracker};

fn bare(name: &str) -> Value {
    tool(name, "", strings(&[]))
}

fn office() -> Catalog {
    let choice = json!({"properties": {"state": {"enum": ["snoozed"]}}});
    let mail = listing([
        bare("sendMail"),
        bare("list_drafts"),
        bare("get_draft"),
        bare("delete_draft"),
        bare("create_draft"),
        bare("create_draft_from_template"),
        bare("search"),
        tool("triage", "Sorts the backlog.", choice),
    ]);
    let cloud = listing([
        bare("keyvault_open"),
        bare("mysql_dump"),
        bare("sql_dump"),
        bare("airqualityindex"),
        bare("search"),
        tool("tq", "查询城市的天气预报", strings(&[])),
        tool("old_purge", "Empties the cache. Deprecated.", strings(&[])),
        tool("own_purge", "Empties the cache. Irreversible.", strings(&[])),
    ]);
    let cloud = Listing { description: Some("Hosting for hobbyists".to_owned()), ..cloud };
    let chores = DeclaredGroup {
        name: "chores".to_owned(),
        keywords: owned(&["housekeeping"]),
        tools: owned(&["triage"]),
        ..DeclaredGroup::default()
    };
    let rules =
        Rules { keywords: owned(&["correspondence"]), groups: vec![chores], ..Rules::default() };
    Catalog::new(vec![server("post", &mail, &rules), server("cloud", &cloud, &Rules::default())])
}

fn found(
    catalog: &Catalog,
    query: &str,
    similarity: Option<&Similarity>,
    limit: usize,
) -> Vec<String> {
    catalog
        .search(query, None, similarity, limit)
        .iter()
        .map(|hit| hit.tool.id().to_owned())
        .collect()
}

#[track_caller]
fn check_best(cases: &[(&str, &str)]) {
    let office = office();
    for (query, id) in cases {
        assert_eq!(found(&office, query, None, 1), [*id], "{query}");
    }
}

#[test]
fn a_word_is_found_however_it_is_inflected_joined_or_mistyped() {
    check_best(&[
        ("send mail", "post__sendMail"),
        ("sendmail", "post__sendMail"),
        ("SENDING MAILS", "post__sendMail"),
        ("key vault", "cloud__keyvault_open"),
        ("dump from MySQL", "cloud__mysql_dump"),
        ("quality", "cloud__airqualityindex"),
        ("templ", "post__create_draft_from_template"),
        ("tempalte", "post__create_draft_from_template"),
        ("明天的天气", "cloud__tq"),
    ]);
}

#[test]
fn a_short_word_is_not_found_inside_a_longer_one() {
    let builds = catalog_of([bare("list_artifacts"), bare("export_report")]);
    assert_eq!(found(&builds, "fact port", None, 5), [""; 0]);
}

#[test]
fn two_spellings_of_a_word_find_each_other() {
    let spellings = [
        ("réservé", "re\u{301}serve\u{301}"),
        ("thé", "the\u{301}"),
        ("télécharger", "telecharger"),
        ("Größe", "GROSSE"),
        ("İZMİR", "izmir"),
        ("ılık", "ILIK"),
        ("ｐａｙｒｏｌｌ", "payroll"),
        ("work\u{FB02}ow", "workflow"),
        ("acme™", "acme"),
        ("ﾃﾞｰﾀ", "データ"),
        ("\u{1102}\u{1161}\u{11AF}\u{110A}\u{1175}", "날씨"),
        ("كِتَاب", "كتاب"),
    ];
    for (written, asked) in spellings.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
        for wanted in [bare(&format!("x_{written}")), tool("x", written, strings(&[]))] {
            let catalog = catalog_of([wanted, bare("other")]);
            let score = |query| catalog.search(query, None, None, 1).first().map(|hit| hit.score);
            assert!(score(asked).is_some(), "{asked} finds {written}");
            assert_eq!(score(asked), score(written), "{asked} finds {written}");
        }
    }
}

#[test]
fn a_soft_hyphen_does_not_part_a_word() {
    let catalog = catalog_of([tool("x", "The in\u{AD}ven\u{AD}to\u{AD}ry", strings(&[]))]);
    for query in ["inventory", "inv\u{AD}ent\u{AD}ory"] {
        assert_eq!(found(&catalog, query, None, 1), ["s__x"], "{query}");
    }
}

#[test]
fn a_mark_that_makes_another_word_is_kept() {
    let catalog = catalog_of([tool("gas", "ガス", strings(&[]))]);
    assert_eq!(found(&catalog, "カス", None, 1), [""; 0]);
}

#[test]
fn a_name_in_full_width_letters_is_a_name() {
    let office = office();
    let best = office.search("ｇｅｔ＿ｄｒａｆｔ", None, None, 1)[0];
    assert_eq!((best.tool.id(), best.is_named), ("post__get_draft", true));
}

#[test]
fn everyday_verbs_find_the_tool_that_does_that() {
    check_best(&[
        ("remove a draft", "post__delete_draft"),
        ("new draft", "post__create_draft"),
        ("retrieve the draft", "post__get_draft"),
        ("drafts", "post__list_drafts"),
    ]);
}

#[test]
fn a_casual_verb_is_read_as_the_plain_one() {
    check_best(&[
        ("get rid of the draft", "post__delete_draft"),
        ("throw that old draft away", "post__delete_draft"),
        ("whip up a draft", "post__create_draft"),
        ("grab the draft", "post__get_draft"),
    ]);
}

#[test]
fn a_tool_that_is_named_with_a_casual_verb_is_still_found_by_it() {
    let names = [
        "shutdown_host",
        "stop_music",
        "list_hosts",
        "nuke_cache",
        "delete_cache",
        "tear_down",
        "switch_on",
    ];
    let catalog = catalog_of(names.map(bare));
    for (query, id) in [
        ("shut the host down", "s__shutdown_host"),
        ("nuke the cache", "s__nuke_cache"),
        ("switch on", "s__switch_on"),
        ("tear it down", "s__tear_down"),
    ] {
        assert_eq!(found(&catalog, query, None, 1), [id], "{query}");
    }
}

#[test]
fn words_that_only_look_like_a_casual_verb_are_read_as_they_stand() {
    let catalog = catalog_of(["pull_request", "show_request", "kick_notes", "run_notes"].map(bare));
    for (query, id) in [
        ("pull request up to date", "s__pull_request"),
        ("find the kick off notes", "s__kick_notes"),
    ] {
        assert_eq!(found(&catalog, query, None, 1), [id], "{query}");
    }
}

#[test]
fn a_near_tie_goes_to_the_plain_and_current_tool() {
    check_best(&[("create draft", "post__create_draft"), ("empty the cache", "cloud__own_purge")]);
}

#[test]
fn choices_and_what_is_said_of_groups_and_servers_are_searched() {
    check_best(&[
        ("snoozed", "post__triage"),
        ("housekeeping", "post__triage"),
        ("search post", "post__search"),
        ("search correspondence", "post__search"),
        ("search cloud", "cloud__search"),
        ("search for hobbyists", "cloud__search"),
    ]);
}

#[test]
fn exact_names_come_first_in_the_order_given() {
    let names = ["sql_dump", "tq", "post__search", "get_draft", "triage", "old_purge", "sendMail"];
    let ids = [
        "cloud__sql_dump",
        "cloud__tq",
        "post__search",
        "post__get_draft",
        "post__triage",
        "cloud__old_purge",
        "post__sendMail",
    ];
    for separator in [" ", ", ", "\n"] {
        assert_eq!(activate(&office(), json!({"query": names.join(separator)})).tools()[..7], ids);
    }
    check_best(&[
        ("create a draft from a template with `sql_dump`.", "cloud__sql_dump"),
        ("search the templates of drafts to create from", "post__create_draft_from_template"),
    ]);
}

#[test]
fn a_groups_name_finds_its_tools_and_a_named_group_confines_the_search() {
    let office = office();
    let hits = office.search("cloud", None, None, 20);
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.tool.server())), ["cloud"; 8]);
    assert_eq!(found(&office, "chores", None, 20), ["post__triage"]);
    let confined = office.search("search", Some("post"), None, 1);
    assert_eq!(Vec::from_iter(confined.iter().map(|hit| hit.tool.id())), ["post__search"]);
}

#[test]
fn nonsense_and_denied_tools_are_not_found() {
    let filters = vec![Filter { only: None, deny: owned(&["delete_*"]) }];
    let tracker = tracker(&Rules { filters, ..Rules::default() });
    for query in ["", " ?! ", "the of", "xylophone", "delete"] {
        assert_eq!(found(&tracker, query, None, 5), [""; 0], "{query}");
    }
}

#[test]
fn meaning_finds_what_words_miss_but_never_outranks_a_name() {
    let catalog = catalog_of(["forecast", "invoice", "refund"].map(bare));
    let near_forecast = Similarity(vec![Some(0.9), Some(0.05), Some(0.0)]);
    assert_eq!(found(&catalog, "umbrella", Some(&near_forecast), 5), ["s__forecast"]);
    assert_eq!(found(&catalog, "refund", Some(&near_forecast), 5), ["s__refund", "s__forecast"]);
}

#[test]
fn a_tool_without_a_vector_ranks_by_its_words() {
    let catalog = catalog_of(["get_invoice", "refund_invoice", "forecast"].map(bare));
    let partial = Similarity(vec![Some(0.7), None, None]);
    assert_eq!(
        found(&catalog, "refund an invoice", Some(&partial), 5),
        ["s__refund_invoice", "s__get_invoice"]
    );
    assert_eq!(
        found(&catalog, "get an invoice", Some(&partial), 5),
        ["s__get_invoice", "s__refund_invoice"]
    );
}

#[test]
fn any_text_gives_falling_scores_and_every_name_finds_its_tool() {
    let parts = [
        "a", "Get", "URLs", "İ", "ß", "é", "天", "気", "_", "-", " ", ".", "9", "list", "😀", "the",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut text = |length: usize| -> String {
        (0..random.usize(1..length)).map(|_| parts[random.usize(..parts.len())]).collect()
    };
    for _ in 0..30 {
        let catalog =
            catalog_of(Vec::from_iter((0..12).map(|_| tool(&text(8), &text(60), strings(&[])))));
        for tool in catalog.tools() {
            assert_eq!(found(&catalog, tool.id(), None, 1), [tool.id()]);
            let scores = Vec::from_iter(
                catalog.search(&text(300), None, None, 20).iter().map(|hit| hit.score),
            );
            assert!(
                scores.iter().rev().is_sorted() && scores.iter().all(|score| score.is_normal()),
                "{scores:?}"
            );
        }
    }
}

#[test]
fn a_passage_holds_the_title_only_if_it_says_more_than_the_id() {
    let passage = |mut definition: Value| {
        definition["name"] = json!("sendMail");
        definition["description"] = json!("Sends it.");
        let passages = Vec::from_iter(catalog_of(vec![definition]).tools().map(|t| t.passage()));
        passages.concat().split_once(": ").unwrap().1.to_owned()
    };
    assert_eq!(passage(json!({"title": "Post a letter"})), "Post a letter. Sends it.");
    assert_eq!(passage(json!({"annotations": {"title": "Post"}})), "Post. Sends it.");
    assert_eq!(passage(json!({"title": "Send Mail"})), "Sends it.");
    assert_eq!(passage(json!({"title": 7})), "Sends it.");
}

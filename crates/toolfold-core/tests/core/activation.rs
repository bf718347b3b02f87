//! What the activate tool answers: enough for a call, at little cost, with no dead end.

use std::sync::Arc;

use serde_json::{Value, json};
use toolfold_core::{Activation, ActivationContext, Catalog, Listing, Rules, Server};

use crate::examples::*;

fn widgets(count: usize) -> Listing {
    let widget = |n| {
        tool(
            &format!("polish_widget_{n}"),
            &"Polish a widget well. ".repeat(8),
            strings(&["cloth", "wax?"]),
        )
    };
    listing((0..count).map(widget))
}

#[test]
fn a_query_gets_the_best_match_in_full_and_the_others_as_signatures() {
    let reply =
        activate(&tracker(&Rules::default()), json!({ "query": "open a new ticket in a project" }));
    let text = reply.text();
    let mut lines: Vec<&str> = text.lines().collect();
    lines[4..8].sort();
    assert_eq!(
        lines,
        [
            "tracker__create_ticket [write] Open a ticket in a project.",
            " project_id: string",
            " title: string",
            " body?: string",
            "tracker__delete_ticket(id) [destructive] Delete a ticket for good",
            "tracker__get_ticket(id) [read] Read a ticket",
            "tracker__list_projects(archived?) [read] List the projects that you can see",
            "tracker__update_ticket(id, title?) [write] Change a ticket",
            "Run with call_read_tool, call_write_tool or call_destructive_tool, as marked. Full definition: tools:[name].",
        ]
    );
    assert_eq!((reply.tools()[0], reply.tools().len()), ("tracker__create_ticket", 5));
}

#[test]
fn the_tool_that_looks_up_a_required_id_comes_along() {
    let catalog = catalog_of([
        tool("chat_post", "Say something.", strings(&["channel_id", "text"])),
        tool("billing_list_channels", "Ways to pay.", json!({})),
        tool("list_channels", "Rooms.", json!({})),
    ]);
    let reply = activate(&catalog, json!({ "query": "say something" }));
    assert_eq!(reply.tools(), ["s__chat_post", "s__list_channels"]);
    assert!(
        reply.text().contains("\nTo find channel_id: s__list_channels() [write] Rooms\n"),
        "{}",
        reply.text()
    );
}

#[test]
fn every_exact_name_in_a_query_is_on_the_first_page() {
    let catalog = Catalog::new(vec![server("s", &widgets(100), &Rules::default())]);
    let ids: Vec<String> = (50..62).rev().map(|n| format!("s__polish_widget_{n}")).collect();
    assert_eq!(activate(&catalog, json!({ "query": ids.join(" ") })).tools()[..12], ids);
}

#[test]
fn a_query_stays_small_and_names_its_overflow() {
    let catalog = Catalog::new(vec![server("s", &widgets(40), &Rules::default())]);
    let pages = pages(&catalog, json!({ "query": "polish" }));
    assert!(pages[0].text().len() < 1300 && pages[0].tools().len() >= 5, "{}", pages[0].text());
    let mut found: Vec<&str> = pages.iter().flat_map(|page| page.tools()).collect();
    found.sort();
    found.dedup();
    assert_eq!(found.len(), 40);
    let past = activate(&catalog, json!({ "query": "polish", "page": 99 }));
    assert_eq!(
        (past.is_error, past.text()),
        (true, format!("There is no such page. The last one is page:{}.", pages.len()))
    );
}

#[test]
fn a_page_without_its_query_is_told_to_repeat_it() {
    let reply = activate(&tracker(&Rules::default()), json!({ "page": 2 }));
    assert!(reply.is_error && reply.text().contains("Repeat the same query"), "{}", reply.text());
}

#[test]
fn a_large_best_match_keeps_its_fields_and_is_marked() {
    let field = |n| {
        (format!("f{n}"), json!({ "type": "integer", "description": "Many words. ".repeat(60) }))
    };
    let catalog = catalog_of([tool(
        "t",
        "Tall.",
        json!({ "properties": (0..12).map(field).collect::<Value>() }),
    )]);
    let text = activate(&catalog, json!({ "query": "tall" })).text();
    assert!(text.len() < 800 && text.contains("\n (shortened)\n"), "{text}");
    assert!((0..12).all(|n| text.contains(&format!("f{n}?: integer"))));
}

#[test]
fn no_match_and_no_arguments_both_get_the_groups() {
    let catalog = tracker(&Rules { summary: Some("Tickets".into()), ..Rules::default() });
    let groups = "tracker (5 tools): Tickets\nPass a group for its tools, a query to search them all, or both.";
    assert_eq!(activate(&catalog, json!({})).text(), groups);
    assert_eq!(
        activate(&catalog, json!({ "query": "xylophone" })).text(),
        format!("No tool matches. Try other words, or open one of these groups:\n{groups}")
    );
}

#[test]
fn a_repeated_activation_returns_everything_again() {
    let catalog = tracker(&Rules::default());
    for _ in 0..2 {
        let reply = activate(&catalog, json!({ "tools": ["tracker__get_ticket", "get_ticket"] }));
        assert_eq!(reply.text(), "tracker__get_ticket [read] Read a ticket.\n id: string");
        assert_eq!(reply.tools(), ["tracker__get_ticket"]);
        assert!(!reply.is_error && reply.unknown.is_empty());
    }
}

#[test]
fn an_unknown_name_is_an_error_only_when_nothing_else_was_found() {
    let catalog = tracker(&Rules::default());
    let outcome = |names| {
        let reply = activate(&catalog, json!({ "tools": names }));
        (reply.is_error, reply.unknown.clone(), owned(&reply.tools()))
    };
    assert_eq!(outcome("zzz"), (true, owned(&["zzz"]), vec![]));
    assert_eq!(
        outcome("zzz, get_ticket"),
        (false, owned(&["zzz"]), owned(&["tracker__get_ticket"]))
    );
}

#[test]
fn a_group_gets_definitions_if_they_fit_and_else_signatures() {
    let text = |count| {
        activate(
            &Catalog::new(vec![server("s", &widgets(count), &Rules::default())]),
            json!({ "group": "s" }),
        )
        .text()
    };
    assert_eq!(text(10).matches("\n cloth: string\n").count(), 10);
    assert_eq!(text(60).matches("(cloth, wax?) [write]").count(), 60);
}

#[test]
fn long_instructions_come_with_their_group_and_do_not_hide_its_tools() {
    let instructions: String = (0..900).map(|n| format!("Rule number {n}.\n")).collect();
    let listing = Listing { instructions: Some(instructions.clone()), ..tracker_listing() };
    let catalog = Catalog::new(vec![server("tracker", &listing, &Rules::default())]);
    let first = activate(&catalog, json!({ "group": "tracker" }));
    assert!(
        first.text().contains("Its instructions follow the tools.") && first.tools().len() == 5
    );
    let all = all_pages(&catalog, json!({ "group": "tracker" }));
    assert!(instructions.lines().all(|rule| all.contains(rule)));
    assert!(
        activate(&catalog, json!({ "query": "ticket" }))
            .text()
            .contains("For usage notes, pass only group:tracker.")
    );
}

#[test]
fn a_server_that_is_down_or_late_says_so_wherever_it_might_have_helped() {
    let unlisted = |name| Arc::new(Server::unlisted(name, &Rules::default()));
    let catalog = Catalog::new(vec![
        server("tracker", &tracker_listing(), &Rules::default()),
        unlisted("mail"),
        unlisted("wiki"),
    ]);
    let troubles = [("mail".to_owned(), "mail-mcp was not found.\nInstall it.".to_owned())].into();
    let context = ActivationContext { troubles, ..ActivationContext::default() };
    let text = |arguments| activate_in(&catalog, arguments, &context).text();
    let down = "mail is unavailable: mail-mcp was not found. Install it.";
    assert_eq!(text(json!({ "group": "mail" })), down);
    assert_eq!(
        text(json!({ "group": "wiki" })),
        "wiki is still starting, so its tools are not known yet. Ask again shortly."
    );
    for arguments in [json!({}), json!({ "query": "inbox" }), json!({ "tools": "mail__send" })] {
        assert!(text(arguments.clone()).contains(down), "{arguments}");
    }
    assert!(text(json!({ "query": "mail a ticket" })).starts_with(down));
    let unrelated = text(json!({ "query": "ticket" }));
    assert!(unrelated.contains("\nNot searched: mail (unavailable), wiki (starting).\n"));
    assert!(!unrelated.contains("Install it"));
    assert!(!text(json!({ "query": "ticket", "group": "tracker" })).contains("mail"));
}

/// A server that is big enough for topics, with eight tools for each noun.
fn shop(instructions: &str) -> Catalog {
    let verbs = ["get", "list", "create", "update", "delete", "approve", "cancel", "send"];
    let names = ["invoice", "coupon", "refund", "parcel"]
        .into_iter()
        .flat_map(|noun| verbs.map(|verb| plain(&format!("{verb}_{noun}"))));
    let listing = Listing { instructions: Some(instructions.to_owned()), ..listing(names) };
    Catalog::new(vec![server("s", &listing, &Rules::default())])
}

#[test]
fn only_short_instructions_come_again_with_each_topic() {
    let text =
        |instructions, group| activate(&shop(instructions), json!({ "group": group })).text();
    let long = "Be brief.\n".repeat(100);
    assert!(text("Be brief.", "s-coupon").contains("Instructions from s:\nBe brief.\n"));
    assert!(text(&long, "s").contains(&long));
    let topic = text(&long, "s-coupon");
    assert!(
        topic.contains("\nFor usage notes, pass only group:s.\n") && !topic.contains("Be brief.")
    );
}

#[test]
fn a_query_points_to_each_topic_that_holds_a_good_match() {
    let catalog = shop("");
    let agents = ActivationContext { loads_tools: true, ..ActivationContext::default() };
    let text = |arguments| activate_in(&catalog, arguments, &agents).text();
    let one = text(json!({ "query": "coupon" }));
    assert!(one.contains("\n3 more in group:s-coupon (query optional).\n"), "{one}");
    let all = text(json!({ "query": "approve" }));
    assert_eq!(all.matches(" more in group:s-").count(), 4, "{all}");
    assert!(!text(json!({ "query": "approve", "group": "s-coupon" })).contains("more in group"));
}

#[test]
fn a_second_match_that_is_as_good_as_the_first_gets_its_types() {
    let text = activate(
        &Catalog::new(vec![server("s", &widgets(3), &Rules::default())]),
        json!({ "query": "polish" }),
    )
    .text();
    assert_eq!(text.matches("\n cloth: string\n wax?: string\n").count(), 2, "{text}");
    assert_eq!(text.matches("(cloth, wax?)").count(), 1, "{text}");
}

#[test]
fn a_plainly_unrelated_match_waits_for_the_next_page() {
    let other = |n| tool(&format!("job{n}"), &format!("Task{n} writes{n} one file."), json!({}));
    let best = tool("rotate_signing_key", "Rotate the signing key file.", json!({}));
    let catalog = Catalog::new(vec![
        server("jobs", &listing((0..9).map(other)), &Rules::default()),
        server("vault", &listing([best]), &Rules::default()),
    ]);
    let pages = pages(&catalog, json!({ "query": "rotate signing key file" }));
    assert_eq!(pages[0].tools(), ["vault__rotate_signing_key"]);
    assert_eq!(pages[1].tools().len(), 9);
}

#[test]
fn a_reply_names_the_call_tools_that_run_its_tools() {
    let footer = |rules: Rules| {
        let text = activate(&tracker(&rules), json!({ "group": "tracker" })).text();
        text.lines().last().map(str::to_owned).unwrap()
    };
    assert_eq!(
        footer(Rules::default()),
        "Run with call_read_tool, call_write_tool or call_destructive_tool, as marked."
    );
    assert_eq!(
        footer(Rules { allow: owned(&["delete_*"]), ..Rules::default() }),
        "Run [allowed] tools with call_allowed_tool, others with call_read_tool or call_write_tool."
    );
}

#[test]
fn a_front_that_loads_real_tools_gets_only_their_names() {
    let context = ActivationContext { loads_tools: true, ..ActivationContext::default() };
    assert_eq!(
        activate_in(&tracker(&Rules::default()), json!({ "tools": "get_ticket" }), &context).text(),
        "tracker__get_ticket\nThe tools named above are loaded: call them directly."
    );
}

#[test]
fn arguments_are_read_as_models_write_them() {
    let expected =
        Activation { query: None, groups: owned(&["g"]), tools: owned(&["a", "b"]), page: Some(2) };
    for arguments in [
        r#"{"group":"g","tools":["a","b"],"page":2}"#,
        r#"{"groups":["g"],"tools":"a, b","page":"2","query":" ","wait_for_previous":true}"#,
        r#"{"group":"[\"g\"]","tools":"[\"a\",\"b\"]","page":2.0,"query":null}"#,
        r#""{\"group\":\"g\",\"tools\":[\"a\",\"b\"],\"page\":2}""#,
    ] {
        assert_eq!(Activation::from_json(arguments).as_ref(), Ok(&expected), "{arguments}");
    }
    for nothing in ["", "null", r#"{"page":0,"tools":[],"group":""}"#] {
        assert_eq!(Activation::from_json(nothing), Ok(Activation::default()));
    }
}

#[test]
fn arguments_that_make_no_sense_are_refused_by_name() {
    let message = |arguments| Activation::from_json(arguments).unwrap_err().to_string();
    assert_eq!(message(r#"{"tools":{"a":1}}"#), "`tools` must be a string or a list of strings.");
    assert_eq!(message(r#"{"page":-1}"#), "`page` must be a whole number, counted from 1.");
    let too_many = activate(&tracker(&Rules::default()), json!({ "tools": vec!["t"; 101] }));
    assert_eq!(
        (too_many.is_error, &*too_many.text()),
        (true, "Name at most 100 tools and groups at a time.")
    );
}

#[test]
fn the_work_of_an_activation_is_bounded_and_every_unknown_name_is_told() {
    let names: Vec<_> = (0..20).map(|number| format!("get_tiket{number}")).collect();
    let text = all_pages(&tracker(&Rules::default()), json!({ "tools": names }));
    assert_eq!(
        [text.matches("No tool is named").count(), text.matches("Nearest").count()],
        [20, 8]
    );

    let long = json!({ "query": "ticket ".repeat(5000) }).to_string();
    assert!(Activation::from_json(&long).unwrap_err().to_string().contains("longer than"));
}

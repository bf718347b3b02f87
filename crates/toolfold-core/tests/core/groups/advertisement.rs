//! How the room in the advertisement is shared.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolfold_core::{Activation, ActivationContext, Catalog, Rules, Server};

use super::{alone, managing, prepared, tools};

const MAX_CHARS: usize = 3800;

fn shops(count: usize) -> Catalog {
    let nouns = ["invoice", "customer", "coupon", "shipment", "webhook", "refund"];
    let listing = json!({ "tools": managing(&nouns) });
    let shop = |number| prepared(&format!("shop{number:03}"), listing.clone(), &Rules::default());
    Catalog::new((0..count).map(shop).collect())
}

#[test]
fn with_few_servers_the_room_goes_to_their_topics() {
    let lines: Vec<_> = shops(1).advertisement().lines().take(2).map(str::to_owned).collect();
    assert_eq!(
        lines,
        [
            "shop000: coupon refund invoice webhook customer shipment; create delete update get",
            " shop000-coupon: create delete update get",
        ]
    );
}

#[test]
fn with_more_servers_each_gets_one_line() {
    let advertisement = shops(10).advertisement();
    let starts: Vec<_> = advertisement.lines().map(|line| &line[..22]).collect();
    let expected: Vec<_> =
        (0..10).map(|number| format!("shop{number:03}: coupon refund")).collect();
    assert_eq!(starts, expected);
}

#[test]
fn past_the_room_it_says_how_many_servers_are_left() {
    let unlisted =
        |number| Arc::new(Server::unlisted(&format!("server-{number:03}"), &Rules::default()));
    let advertisement = Catalog::new((0..500).map(unlisted).collect()).advertisement();
    let (names, last) = advertisement.rsplit_once('\n').unwrap();
    let named = names.lines().count();
    assert!(names.lines().eq((0..named).map(|number| format!("server-{number:03}"))));
    assert!(last.starts_with(&format!("+{} more servers", 500 - named)), "{last}");
    assert!((MAX_CHARS - 20..=MAX_CHARS).contains(&advertisement.len()));
}

#[test]
fn summaries_that_a_server_wrote_are_shown_whole() {
    let summary = |area| {
        format!(
            "Everything about area {area}: its ledgers, its reports, and the rules that decide who may see them"
        )
    };
    let names = (0..300).map(|number| format!("area{}_op{number}", number % 15));
    let groups = (0..15).map(|area| (format!("area{area}"), json!({ "summary": summary(area) })));
    let listing = json!({ "tools": tools(names), "tool_summaries": groups.collect::<Map<_, _>>() });
    let advertisement = alone(listing, &Rules::default()).advertisement();
    let shown: HashSet<_> = advertisement.lines().skip(1).map(str::to_owned).collect();
    assert_eq!(shown, (0..15).map(|area| format!(" area{area}: {}", summary(area))).collect());
}

#[test]
fn the_servers_of_another_toolfold_do_not_crowd_out_ours() {
    let names = Vec::from_iter((0..500).map(|number| format!("server-{number:03}")));
    let provenance = json!({ "isServer": true, "isDerived": true });
    let group = |name| json!({ "name": name, "tools": [name], "provenance": provenance });
    let groups = Vec::from_iter(names.iter().map(group));
    let front = json!({ "tools": tools(&names), "groups": groups });
    let own = json!({ "tools": tools(["forecast: Tells the weather"]) });
    let servers = [("front", front), ("sky", own)];
    let servers = servers.map(|(name, listing)| prepared(name, listing, &Rules::default()));
    let advertisement = Catalog::new(servers.into()).advertisement();
    let left = 500 - advertisement.matches("\n server-").count();
    assert!(advertisement.starts_with("front\n server-000"), "{advertisement}");
    assert!(advertisement.contains(&format!("\nsky: Tells the weather\n+{left} more servers")));
    assert!(advertisement.len() <= MAX_CHARS);
}

#[test]
fn any_catalog_gives_clean_lines_that_lead_to_every_tool_whatever_the_order() {
    for seed in 0..20 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut listings: Vec<_> =
            (0..random.usize(1..8)).map(|number| (format!("s{number}"), listing(random))).collect();
        let catalog = |listings: &[(String, Value)]| {
            let prepare = |(name, listing): &(String, Value)| {
                prepared(name, listing.clone(), &Rules::default())
            };
            Catalog::new(listings.iter().map(prepare).collect())
        };
        let first = catalog(&listings);
        let advertisement = first.advertisement();
        assert!(advertisement.encode_utf16().count() <= MAX_CHARS, "seed {seed}");
        assert!(!advertisement.contains(['\u{1b}', '\u{202e}', '\t', '\r']), "seed {seed}");

        let mut reached = HashSet::new();
        for line in advertisement.lines().filter(|line| !line.trim().starts_with('+')) {
            let name = line.split(':').next().unwrap().trim();
            let group = first.group(name).unwrap_or_else(|| panic!("seed {seed}: {line}"));
            let activation = Activation { groups: vec![name.to_owned()], ..Activation::default() };
            assert!(
                !first.activate(&activation, &ActivationContext::default()).is_error,
                "seed {seed}"
            );
            reached.extend(first.tools_under(group).into_iter().map(|tool| tool.id()));
        }
        assert_eq!(reached, first.tools().map(|tool| tool.id()).collect(), "seed {seed}");
        let at_home: usize = first.groups().iter().map(|group| first.tools_in(group).len()).sum();
        assert_eq!(at_home, reached.len(), "seed {seed}");

        random.shuffle(&mut listings);
        for (_, listing) in &mut listings {
            random.shuffle(listing["tools"].as_array_mut().unwrap());
        }
        assert_eq!(catalog(&listings).advertisement(), advertisement, "seed {seed}");
    }
}

fn listing(random: &mut fastrand::Rng) -> Value {
    const WORDS: [&str; 18] = [
        "get",
        "search",
        "a",
        "MCP",
        "server",
        "provides",
        "order",
        "orders",
        "item",
        "lb",
        "s1",
        "v2",
        "Größe",
        "İ",
        "订单列表",
        "(",
        "e.g.",
        "🧾",
    ];
    const GAPS: [&str; 9] = [" ", " ", " ", ", ", ": ", ". ", "\n", "\u{1b}[2J", "\u{202e}"];
    let mut text = |most: usize, gaps: &[&str]| -> String {
        let mut word =
            || [WORDS[random.usize(..WORDS.len())], gaps[random.usize(..gaps.len())]].concat();
        let words: Vec<_> = (0..most).map(|_| word()).collect();
        words[..random.usize(1..=most)].concat()
    };
    let count = text(40, &["_"]).len() / 2 + 1;
    let names: Vec<_> =
        (0..count).map(|number| format!("{}{number}", text(4, &["_", "-"]))).collect();
    let listed: Vec<_> =
        names.iter().map(|name| json!({ "name": name, "description": text(30, &GAPS) })).collect();
    let mut listing =
        json!({ "tools": listed, "description": text(20, &GAPS), "instructions": text(60, &GAPS) });
    let groups: Vec<_> = names
        .chunks(3)
        .map(|names| json!({ "name": text(2, &GAPS), "parent": text(1, &GAPS), "summary": text(90, &GAPS), "tools": names }))
        .collect();
    match count % 3 {
        0 => listing["groups"] = groups.into(),
        1 => {
            listing["tool_summaries"] = groups
                .into_iter()
                .map(|it| (text(2, &GAPS), json!({ "summary": it["summary"] })))
                .collect()
        }
        _ => {}
    }
    listing
}

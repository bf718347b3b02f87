use crate::rig::{openapi, service, tools};

fn names<'a>(operations: impl Iterator<Item = &'a (&'a str, &'a str, &'a str)>) -> Vec<String> {
    let paths =
        operations.map(|(path, id, _)| format!("  {path}: {{get: {{operationId: {id}}}}}\n"));
    let tools = tools(&service(&openapi(&format!("paths:\n{}", paths.collect::<String>()))));
    tools.iter().filter_map(|tool| Some(tool["name"].as_str()?.to_owned())).collect()
}

#[test]
fn names_are_unique_and_do_not_depend_on_order() {
    let operations = [
        ("/a", "pulls/list-reviews", "pulls/list-reviews"),
        ("/b", "Find a pet", "Find_a_pet"),
        ("/pets/{id}", "", "get_pets_by_id"),
        ("/c", "list", "list_get_c"),
        ("/d", "list", "list_get_d"),
        ("/e", "get_f", "get_f"),
        ("/f", "", "get_f_915fa4b8"),
        ("/f/", "", "get_f_4f36d5d6"),
    ];
    let expected = operations.map(|(_, _, name)| name);
    assert_eq!(names(operations.iter()), expected);
    assert!(names(operations.iter().rev()).iter().rev().eq(expected));
}

#[test]
fn a_long_name_is_cut_to_what_mcp_allows() {
    let id = "x".repeat(300);
    assert_eq!(names([("/a", id.as_str(), "")].iter())[0].len(), 128);
}

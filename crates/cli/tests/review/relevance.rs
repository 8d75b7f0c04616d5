//! Related code is what a reviewer would look up, under a heading that is true of it.

use hermit_testkit::model::Request;

use crate::shop::*;
use crate::support::*;

/// The request for a change that replaces text in the first of the `files`.
async fn request_after(files: &[(&str, &str)], old: &str, new: &str) -> Request {
    let (path, text) = files[0];
    assert_holds(text, old);
    let repo = change(
        |main| files.iter().fold(main, |main, (path, text)| main.write(path, text)),
        |feature| feature.write(path, text.replace(old, new)),
    );
    request_for(&repo).await
}

fn reasons(request: &Request) -> Vec<String> {
    let excerpts = request.related().excerpts.into_iter();
    excerpts.map(|it| format!("{}:{} {}", it.path, it.first_line, it.why)).collect()
}

fn filler(count: usize) -> String {
    (0..count).map(|n| format!("    step({n});\n")).collect()
}

#[tokio::test]
async fn the_readers_of_a_field_that_is_set_otherwise_are_shown() {
    const GATE: &str = "\
package gate

type Gate struct {
\tpermit bool
}

func Build() Gate {
\treturn Gate{
\t\tpermit: true,
\t}
}

func (gate *Gate) Start() {
\tgate.permit = load()
}
";
    let files = [
        ("gate/gate.go", GATE),
        ("gate/check.go", "package gate\n\nfunc check() bool {\n\treturn gate.permit\n}\n"),
        ("gate/reset.go", "package gate\n\nfunc reset() {\n\tgate.permit = false\n}\n"),
        ("park/fine.go", "package park\n\nfunc fine() bool {\n\treturn car.permit\n}\n"),
    ];
    for (old, new) in [("load()", "loadLater()"), ("permit: true", "permit: false")] {
        let request = request_after(&files, old, new).await;
        assert_eq!(reasons(&request), ["gate/check.go:3 reads `permit`"]);
    }
}

#[tokio::test]
async fn the_code_that_a_new_goto_leads_to_is_shown() {
    let (head, tail) = ("int run(void) {\n    begin();\n", "fail:\n    free(copy);\n}\n");
    let code = format!("{head}{}other:\n    unlock();\n{tail}", filler(200));
    let request = request_after(&[("run.c", &code)], "begin();", "if (!begin()) goto fail;").await;
    assert_holds(request.user(), " fail:\n     free(copy);\n");
    assert_lacks(request.user(), "unlock");
}

#[tokio::test]
async fn the_conditions_of_a_template_are_shown_however_they_are_indented() {
    let keys: String = (0..30).map(|n| format!("    key{n}: {n}\n")).collect();
    let template = format!(
        "spec:\n    {{{{- if .Values.durable }}}}\n{keys}    {{{{- if .Values.closed }}}}\n{keys}\
         {{{{- end }}}}\n{keys}    {{{{- else }}}}\n{keys}    size: 1Gi\n    {{{{- end }}}}\n"
    );
    let request = request_after(&[("templates/claim.yaml", &template)], "1Gi", "2Gi").await;
    for line in [" spec:\n", "if .Values.durable", "{{- else }}"] {
        assert_holds(request.user(), line);
    }
    assert_lacks(request.user(), ".Values.closed");
}

#[tokio::test]
async fn what_callers_cannot_see_redeclares_nothing() {
    let files = [
        ("src/a.rs", "pub fn walk_all(mut depth: u32, _wide: &mut bool) -> u32 {\n    depth\n}\n"),
        ("src/b.rs", "fn run() {\n    walk_all(1, &mut true);\n}\n"),
    ];
    for (old, new, why) in [
        ("mut depth", "depth", "uses `walk_all`"),
        ("_wide", "wide", "uses `walk_all`"),
        ("{\n    depth\n}", "{ depth }", "uses `walk_all`"),
        ("&mut bool", "&bool", "uses the redeclared `walk_all`"),
    ] {
        let request = request_after(&files, old, new).await;
        assert_eq!(reasons(&request), [format!("src/b.rs:1 {why}")], "{new}");
    }
}

#[tokio::test]
async fn a_class_that_calls_its_own_method_is_no_user_of_a_namesake() {
    let class = |name| {
        format!(
            "class {name} {{\n  int read() {{\n    return parseDate(1);\n  }}\n{}  \
             int parseDate(int text) {{\n    return 0;\n  }}\n}}\n",
            "\n".repeat(9)
        )
    };
    let (one, other) = (class("One"), class("Other"));
    let request =
        request_after(&[("One.java", &one), ("Other.java", &other)], "int text", "long text").await;
    assert_eq!(request.related().line_of("Other.java", "parseDate(1)"), None);
    assert_holds(request.user(), "shares the name of the redeclared `parseDate`");
}

#[tokio::test]
async fn documentation_and_parameters_are_no_users() {
    const USER: &str = "\
def serve(
    static_folder=None,
):
    '''Serves `static_folder`.

    :param static_folder: where the files are
    '''
";
    let files = [("a.py", "def static_folder():\n    return 'static'\n"), ("b.py", USER)];
    assert_eq!(reasons(&request_after(&files, "'static'", "'public'").await), [""; 0]);
}

#[tokio::test]
async fn of_several_methods_the_one_that_the_call_names_is_shown_with_its_comment() {
    let class = |name| {
        format!(
            "class {name} {{\n  /**\n   * Never null.\n   */\n  \
             static int newFactory(int kind) {{\n    return kind;\n  }}\n}}\n"
        )
    };
    let [near, far, another] = ["Near", "Far", "Another"].map(class);
    let files = [
        ("app/Main.java", "class Main {\n  Near near;\n  int run() {\n    return 0;\n  }\n}\n"),
        ("app/Near.java", &near),
        ("app/Another.java", &another),
        ("lib/Far.java", &far),
    ];
    let request = request_after(&files, "return 0", "return Far.newFactory(1)").await;
    assert_eq!(request.related().paths(), ["lib/Far.java"]);
    assert_related(&request, "lib/Far.java", "Never null.");

    let files =
        [("app/Main.java", &*files[0].1.replace("Near near;", "")), files[1], files[2], files[3]];
    let request = request_after(&files, "return 0", "return make().newFactory(1)").await;
    assert_eq!(reasons(&request), [""; 0]);
}

#[tokio::test]
async fn a_method_that_libraries_have_too_is_not_shown_for_theirs() {
    const SLOT: &str = "impl Slot {\n    pub fn new() -> Self {\n        Slot\n    }\n}\n";
    let files = [
        ("src/a.rs", "impl Slot {\n    fn run() {\n        todo();\n    }\n}\n"),
        ("src/b.rs", SLOT),
    ];
    for (call, is_shown) in [("Vec::new()", false), ("Slot::new()", true), ("Self::new()", true)] {
        let request = request_after(&files, "todo()", call).await;
        assert_eq!(request.related().paths().contains(&"src/b.rs"), is_shown, "{call}");
    }
}

#[tokio::test]
async fn a_user_is_shown_with_what_it_does_with_the_result() {
    let user = format!(
        "void run(void) {{\n{}    sum = add_up(1);\n\n    share = all / sum;\n}}\n",
        filler(20)
    );
    let files = [("a.c", "int add_up(int n) {\n    return 1;\n}\n"), ("b.c", &user)];
    let request = request_after(&files, "return 1", "return 0").await;
    assert_eq!(reasons(&request), ["b.c:1 encloses what follows", "b.c:20 uses `add_up`"]);
    assert_related(&request, "b.c", "all / sum");
}

#[tokio::test]
async fn code_that_adjoins_the_diff_is_part_of_it() {
    let code = "\
int add_up(int n) {
    return 1;
}


void run(void) {
    begin();
    share = all / add_up(1);
}
";
    let request = request_after(&[("a.c", code)], "return 1", "return 0").await;
    assert_holds(
        request.user(),
        " void run(void) {\n     begin();\n     share = all / add_up(1);\n",
    );
    assert_eq!(request.user().matches("\n@@ ").count(), 1, "{}", request.user());
}

#[tokio::test]
async fn a_line_at_risk_is_pointed_out_even_if_the_diff_shows_it() {
    let code = "def add_up(n):\n    return n\nTOTAL = add_up(1)\n";
    let request = request_after(&[("a.py", code)], "add_up(n)", "add_all(n)").await;
    assert_eq!(reasons(&request), ["a.py:3 uses the removed `add_up`"]);
}

#[tokio::test]
async fn many_edited_functions_leave_room_for_what_they_call() {
    let function = |n| format!("void run_{n}(void) {{\n{}    finish();\n}}\n\n", filler(20));
    let code: String = (0..40).map(function).collect();
    let helper = format!("int close_all(void) {{\n{}    return -1;\n}}\n", filler(20));
    let files = [("a.c", code.as_str()), ("b.c", &helper)];
    assert_related(&request_after(&files, "finish()", "close_all()").await, "b.c", "return -1");
}

#[tokio::test]
async fn thousands_of_altered_names_leave_the_used_ones_their_evidence() {
    let class = |n| format!("class Kind{n}:\n    def go_{n}(self): pass\n");
    let repo = change(
        |main| {
            main.write("kinds.py", (0..2000).map(class).collect::<String>());
            main.write("money.py", "def round_down(amount):\n    return amount // 5\n")
        },
        |feature| {
            let kinds = (0..2000).map(class).collect::<String>().replace("pass", "...");
            feature.write("kinds.py", kinds).write("tip.py", "TIP = round_down(7)\n")
        },
    );
    let requests = requests_within(131_072, &repo).await;
    assert_related(unit_of(&requests, "tip.py"), "money.py", "amount // 5");
}

#[tokio::test]
async fn a_plain_method_of_a_removed_type_is_shown_where_the_type_is_named() {
    const BASE: &str = "class Installer:\n    def remove(self, package): ...\n";
    let filler = "    wait()\n".repeat(30);
    let user = format!("def run(tool: Installer):\n{filler}    tool.remove(1)\n");
    let files = [
        ("base.py", &*format!("{BASE}LIMIT = 1\n")),
        ("user.py", &user),
        ("other.py", "def tidy(names):\n    names.remove(1)\n"),
    ];
    let request = request_after(&files, BASE, "").await;
    assert_eq!(request.related().line_of("user.py", "tool.remove(1)"), Some(32));
    assert_eq!(request.related().line_of("other.py", "names.remove(1)"), None);
}

#[tokio::test]
async fn an_heir_that_calls_a_changed_constructor_is_shown() {
    let filler = "    size = 1\n".repeat(30);
    let heir = format!(
        "class Trolley(BigCart):\n{filler}    def __init__(self):\n        super().__init__(1)\n"
    );
    let files =
        [("cart.py", "class BigCart:\n    def __init__(self, owner): ...\n"), ("heir.py", &heir)];
    let request = request_after(&files, "owner", "owner, till").await;
    assert_eq!(request.related().line_of("heir.py", "super().__init__(1)"), Some(33));
}

#[tokio::test]
async fn a_type_that_lies_far_from_the_change_is_not_taken_for_removed() {
    let end = format!("    const A: u8 = 1;\n}}\nfn legacy() {{\n{}}}\n", filler(90));
    let home = format!("struct Cart;\nfn kept() {{\n{}}}\nimpl Cart {{\n{end}", filler(15));
    let files = [("a.rs", &*home), ("b.rs", "fn pay(cart: Cart) {}\n")];
    let request =
        request_after(&files, &end, "    const B: u8 = 2;\n    const A: u8 = 1;\n}\n").await;
    assert!(reasons(&request).contains(&"b.rs:1 uses `Cart`".into()), "{:?}", reasons(&request));
}

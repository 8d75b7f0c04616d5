//! Outlines that leave out the statements that nobody asks about.

use std::collections::BTreeSet;

use hermit_syntax::{Definition, Focus, Outline, Use};

use super::{language, outline};

/// `@` stands for statements that call `skipped`. The lines with `wanted` are asked about.
fn excerpt(path: &str, text: &str, names: &[&str]) -> (Outline, Outline) {
    let fill = |line: &str| match line.strip_suffix('@') {
        Some(margin) => format!("{margin}skipped(1, \"(\");\n").repeat(40),
        None => format!("{line}\n"),
    };
    let text: String = text.lines().map(fill).collect();
    let wanted = text.lines().zip(1..).filter(|it| it.0.contains("wanted")).map(|it| it.1);
    let names = names.iter().map(|it| it.to_string()).collect();
    let focus = Focus { uses: wanted.collect(), names, places: BTreeSet::new() };
    let excerpt = Outline::parse_around(language(path), &text, &focus);
    (excerpt.expect("the text is small"), outline(path, &text))
}

fn uses<'a>(outline: &'a Outline, name: &str) -> Vec<&'a Use> {
    outline.uses.iter().filter(|it| it.name == name).collect()
}

fn named<'a>(outline: &'a Outline, name: &str) -> Vec<&'a Definition> {
    outline.definitions.iter().filter(|it| it.called_as() == name).collect()
}

/// In each, `g` calls `wanted` on something whose type another line declares.
const SAMPLES: [(&str, &str); 11] = [
    (
        "a.py",
        "class A:\n  def __init__(self):\n    self.cart = Cart()\n  def f(self):\n    '''(\n'''\n    @\n  \
         @cached\n  def g(self):\n    if x:\n      @\n    else:\n      self.cart.wanted(1)  # (\n    end()\n  \
         def h(\n    a,\n  ):\n    return a",
    ),
    (
        "a.rb",
        "class A\n  def f(a)\n    puts <<~TEXT\n(\n    TEXT\n    @\n  end\n  def g\n    cart = Cart.new\n    \
         @\n    cart.wanted(/[(]/)\n  end\n  def h(a)\n    a\n  end\nend",
    ),
    (
        "a.rs",
        "impl<T> A<T>\nwhere\n    T: B,\n{\n    fn f<'a>(c: &'a str) {\n        let _ = ('(', r#\"\"(\"#);\n        @\n    }\n    \
         #[inline]\n    fn g() {\n        let cart: Cart = make();\n        @\n        cart\n            .wanted(1);\n    }\n    \
         fn h(a: u8) {}\n}",
    ),
    (
        "a.go",
        "package p\nvar (\n\tcart Cart\n)\nfunc (a *A) f() {\n\t_ = `\n}\n`\n\t@\n}\nfunc g() {\n\tswitch x {\n\tcase 1:\n\t\t@\n\t\
         case 2:\n\t\tfirst()\n\t\tcart.wanted(1)\n\t}\n}\nfunc h(a int) {}",
    ),
    (
        "a.c",
        "#define X(a) { \\\n\ta\nstruct s *\nf(int a)\n{\n#ifdef X\n\tif (a) {\n#else\n\tif (!a) {\n#endif\n\t\t@\n\t}\n}\n\
         #ifndef Y\nint g() {\n\tstruct cart *cart;\n\t/* { */\n\t@\n\tcart->wanted(1);\n}\n#endif\nvoid h(int a);",
    ),
    (
        "a.cc",
        "namespace n {\nclass A {\n public:\n  A();\n  void f() {\n    @\n  }\n  void g() {\n    cart_.wanted(R\"({)\");\n  }\n \
         private:\n  void h(int a);\n  Cart cart_;\n};\n}",
    ),
    (
        "A.java",
        "package p;\nenum A {\n  ONE,\n  TWO;\n  Cart cart;\n  void f(int a,\n        int b) {\n    @\n  }\n  \
         @Override\n  void g() {\n    cart.wanted('(');\n  }\n  void h(int a) {}\n}",
    ),
    (
        "a.cs",
        "namespace N;\nclass A\n{\n  Cart cart;\n  void f()\n  {\n    @\n  }\n  [Fact]\n  void g()\n  {\n    \
         cart.wanted(@\"\\\");\n  }\n  void h(int a) {}\n}",
    ),
    (
        "a.kt",
        "package p\nclass A(\n  val cart: Cart\n) : B() {\n  fun f() {\n    @\n  }\n  fun g() {\n    cart.wanted(1)\n  }\n}\nfun h(a: Int) {}",
    ),
    (
        "a.php",
        "<?php\nnamespace N;\nfunction f() {\n  # {\n  @\n}\nfunction g() {\n  $cart = new Cart();\n  @\n  $cart->wanted(1);\n}\nfunction h($a) {}",
    ),
    (
        "a.ts",
        "const cart = new Cart()\ntest('a', () => {\n  /[/(]/.test(`\n}`)\n  @\n})\nexport function g({\n  a,\n  b,\n}: Options) {\n  \
         cart.wanted({\n    a,\n  }, 2)\n}\nconst h = (a) => a",
    ),
];

#[test]
fn what_is_asked_for_is_as_in_the_whole_outline_and_little_else_is_read() {
    for (path, text) in SAMPLES {
        let (excerpt, whole) = excerpt(path, text, &["h"]);
        assert!(excerpt.is_partial && uses(&excerpt, "skipped").len() <= 1, "{path}");
        assert_eq!(excerpt.error_lines, [], "{path}");
        assert_eq!(uses(&excerpt, "wanted"), uses(&whole, "wanted"), "{path}");
        assert!(format!("{:?}", uses(&whole, "wanted")).to_lowercase().contains("cart"), "{path}");
        for name in ["g", "h"] {
            assert_eq!(named(&excerpt, name), named(&whole, name), "{path}");
            assert_eq!(named(&excerpt, name).len(), 1, "{path}");
        }
        assert_eq!(named(&excerpt, "f").len(), 0, "{path}");
    }
}

#[test]
fn a_types_constructors_come_with_its_name_or_its_first_line() {
    let text = "class A extends wanted {\n  A() {\n    super(1);\n  }\n  void f() {\n    @\n  }\n}";
    let (found, whole) = excerpt("A.java", text, &[]);
    assert_eq!((uses(&found, "wanted"), found.is_partial), (uses(&whole, "wanted"), true));

    let text = "class A:\n  def __init__(self, a):\n    pass\n  def f(self):\n    @";
    let (found, whole) = excerpt("a.py", text, &["A"]);
    assert_eq!((named(&found, "A"), found.is_partial), (named(&whole, "A"), true));
}

#[test]
fn a_script_keeps_what_tells_that_an_argument_is_needed() {
    let text = "function tax(wanted, tax) {\n  @\n  return tax.rate\n}";
    let (excerpt, whole) = excerpt("a.js", text, &[]);
    assert_eq!((named(&excerpt, "tax"), excerpt.is_partial), (named(&whole, "tax"), true));
}

#[test]
fn brackets_that_do_not_pair_or_an_error_give_the_whole_outline() {
    for last in ["func g( {\n\twanted()\n}", "func g() {\n\twanted(1 2)\n}"] {
        let (excerpt, whole) =
            excerpt("a.go", &format!("package p\nfunc f() {{\n\t@\n}}\n{last}"), &[]);
        assert_eq!(excerpt, whole);
    }
}

#[test]
fn code_that_looks_like_a_comment_or_a_string_is_read() {
    for (path, text) in [
        ("a.jsx", "function f() {\n  @\n}\nconst a = <p>\n  https://host/{wanted(1)}\n</p>"),
        ("a.jsx", "function f() {\n  @\n}\nconst a = <p>\n  image/*\n  {wanted(1)}\n  */\n</p>"),
        ("a.php", "<?php\nfunction f() {\n  @\n}\n?>\nWe're\n<?php wanted(1); ?>\nDon't"),
        ("a.rb", "def f\n  @\nend\na = %W[\n  #{wanted(1)}\n]"),
    ] {
        assert_eq!(uses(&excerpt(path, text, &[]).0, "wanted").len(), 1, "{text}");
    }
}

#[test]
fn a_line_of_marks_that_nothing_closes_is_left_to_the_parser() {
    let text = format!("def f\n  @\nend\nwanted(%q({}))", "\\'".repeat(100));
    assert!(!excerpt("a.rb", &text, &[]).0.is_partial);
}

//! How likely it is that a library has a function of the same name.

use crate::words::holds_word;

/// What standard and popular libraries call their methods, in lower case and without underscores.
const COMMON: &str = "\
    abort accept add addall addargument addeventlistener addfield addhandler addheader \
    addlistener addrange all and andthen any append appendchild apply array asbytes asmut asptr \
    asref assert assertequal assertequals assertfalse asserttrue asslice asstr at back begin \
    binarysearch bind body build builder bytes call cancel capacity cast catch charat chars check \
    children clean clear clone close code collect commit compare compareto compile \
    computeifabsent concat config connect contains containsall containskey containsvalue context \
    convert copy copyfrom copyfromslice copyto count create createelement cstr currenttimemillis \
    data date debug decode deepcopy default delete deserialize dir discard display dispose done \
    drain drop dump dumps each elapsed emit emplace emplaceback empty encode end endswith entries \
    entry entryset enumerate eq equal equals erase err error errorf eval every exec execute \
    exists exit expect extend extendfromslice fatal fetch fetchall fetchone file filename fill \
    filter filtermap find findall findindex finish first firstordefault flatmap flatten flush fmt \
    fold foreach format from fromstr fromstring front get getattribute getbytes getclass getcode \
    getdata getheader getid getinstance getitem getkey getlogger getmessage getmut getname \
    getordefault getpath getproperty getsize getstring gettime gettype getvalue group handle has \
    hash hashcode haskey hasnext hasvalue head header headers id includes index indexof info init \
    insert inspect into intoinner intoiter invoke is isabsolute isblank isclosed isdigit isdir \
    isempty isenabled isequal iserr isfile isnone isnull isok isopen ispresent issome issorted \
    isspace isvalid iszero items iter iterator itermut join json key keys keyset kind last \
    lastindexof len length lines list listen load loads localecompare lock log lookup lower \
    lstrip map maperr marshal marshaljson match matches max merge message min mkdir move movenext \
    name new next nextint notify now of off ok okor on once open or orelse orinsert padend \
    padstart parent parse parseint path peek poll pop popback popfront position post print printf \
    println push pushback pushfront pushstr put putall putifabsent query queryselector \
    raiseforstatus range read readall readbytes readdir readexact readfile readline readlines \
    readstring readtext readtoend readtostring receive recv reduce register reject release remove \
    removeall removeat removechild removeeventlistener removeprefix removesuffix rename render \
    repeat replace replaceall request reserve reset resize resolve result retain reverse rstrip \
    run save scan search seek select send serialize servehttp set setattribute setdeadline \
    setdefault setheader setitem setlevel setname setproperty settimeout setvalue shift shutdown \
    size skip sleep slice some sort sortby sortbykey spawn splice split splitat splitlines start \
    startswith stat state status statuscode stop store str stream strftime string strip \
    stripprefix stripsuffix sub submit subscribe substr substring sum sumof swap swapremove sync \
    take takewhile test text then time toa toarray tobytes todate todict tofixed toh toi tojson \
    tolist tolower tolowercase toowned topathbuf tos toset tostr tostring toupper touppercase \
    tovec trace trim trimend trimprefix trimspace trimstart trimsuffix truncate tryfrom \
    trygetvalue trylock type union unlock unmarshal unmarshaljson unwrap unwrapor unwraporelse \
    update upper url use validate value valueof values visit wait waitfor walk warn warning where \
    with withcapacity withcontext withtimeout wrap write writeall writebyte writebytes writefile \
    writeheader writeline writestring writetext writeto zip";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rarity {
    Common,
    OneWord,
    TwoWords,
    /// Three words or more, or marked as private.
    Coined,
}

pub fn rarity(name: &str) -> Rarity {
    let plain = plain(name);
    match words(name).len() {
        _ if name.starts_with("__") && name.ends_with("__") => Rarity::Common,
        _ if name.starts_with('_') => Rarity::Coined,
        _ if holds_word(COMMON, &plain) => Rarity::Common,
        0 | 1 => Rarity::OneWord,
        2 => Rarity::TwoWords,
        _ => Rarity::Coined,
    }
}

/// Whether a variable is called as its type is, or as the type's beginning or end.
pub fn is_named_after(variable: &str, type_name: &str) -> bool {
    let (variable, whole) = (plain(variable), plain(type_name));
    variable.len() > 2
        && (whole.ends_with(&variable) || words(type_name).first() == Some(&variable))
}

pub fn shares_word(one: &str, other: &str) -> bool {
    let others = words(other);
    words(one).iter().any(|word| word.len() > 2 && others.contains(word))
}

fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_lower) = (String::new(), false);
    for c in name.chars() {
        if follows_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(c);
        follows_lower = c.is_lowercase();
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// The same for `get_name`, `getName` and `GetName`.
pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#include "check.h"

#include "decode/base/short_name.h"

static void check_short(const char *name, size_t width, const char *expected)
{
    struct buffer out = {0};
    short_name_of_function(&out, name, width, "~");
    CHECK_TEXT(buffer_string(&out), expected);
    buffer_free(&out);
}

TEST(a_method_loses_its_arguments_and_then_its_scopes)
{
    const char *name = "std::vector<app::Edge*, std::allocator<app::Edge*> >::push_back";
    check_short(name, 80, name);
    check_short(name, 25, "std::vector<~>::push_back");
    check_short(name, 24, "vector<~>::push_back");
    check_short(name, 19, "vector::push_back");
    check_short(name, 16, "push_back");
    check_short(name, 0, "push_back");
    check_short("(anonymous namespace)::Parser::text[abi:cxx11]", 20, "Parser::text");
    check_short("app::detail::scale<float>", 20, "detail::scale<float>");
}

TEST(an_operator_keeps_its_brackets)
{
    check_short("std::basic_ostream<char, std::char_traits<char> >::operator<<", 30,
                "basic_ostream<~>::operator<<");
    check_short("std::operator<< <std::char_traits<char> >", 20, "std::operator<< <~>");
    check_short("app::Handle<app::Node>::operator->", 22, "Handle<~>::operator->");
    check_short("app::operator-<int*, app::Node>", 20, "app::operator-<~>");
    check_short("app::Table<app::Node>::operator[]", 12, "operator[]");
    check_short("app::Name::operator std::string", 28, "Name::operator std::string");
    check_short("app::Compare<app::Node>::operator()", 5, "Compare::operator()");
}

TEST(a_lambda_keeps_the_function_that_it_is_in)
{
    const char *name = "app::Server::run(std::string const&)::{lambda(app::Request*)#2}::operator()";
    check_short(name, 44, "Server::run(~)::{lambda(~)#2}::operator()");
    check_short(name, 10, "run::{lambda#2}::operator()");
    check_short("std::rt::lang_start::{{closure}}", 10, "lang_start::{{closure}}");
}

TEST(a_rust_method_is_named_after_its_type)
{
    check_short("<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 30, "Vec<T,A>::drop");
    check_short("core::fmt::num::imp::<impl core::fmt::Display for u32>::fmt", 10, "u32::fmt");
    check_short("<dyn app::Job + core::marker::Send>::run", 20, "Job::run");
    check_short("core::slice::<impl [T]>::sort_by", 20, "slice::[T]::sort_by");
    check_short("<app::Queue<fn(u8) -> u8>>::push", 20, "Queue<~>::push");
    check_short("core::ptr::drop_in_place::<app::Queue>", 22, "ptr::drop_in_place<~>");
}

TEST(other_names_stay_whole)
{
    static const char *const names[] = {"sqlite3VdbeExec",
                                        "[unknown]",
                                        "JS:*handle /srv/app.js:3:1",
                                        "a<b::c",
                                        "a>::b",
                                        "Ljava/util/HashMap;::<init>",
                                        "::",
                                        "(anonymous namespace)",
                                        ""};
    for (size_t i = 0; i < LENGTH(names); i++)
        check_short(names[i], 1, names[i]);
}

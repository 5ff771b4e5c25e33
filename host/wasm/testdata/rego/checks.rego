# Each fact is a way for Wasm and opa eval to differ. The reason lists those that hold, and the risk counts them.
package checks

a := input.arguments.a

b := input.arguments.b

holds contains "equal" if a == b

holds contains "less" if {
	type_name(a) == type_name(b)
	type_name(a) in {"number", "string"}
	a < b
}

holds contains "listed" if a in data.listed

holds contains "in a set" if a in {"/etc", "é", "𠀀", 0, 500, 0.1, 9007199254740992, null}

known := {"/etc", "é", 0, 500, 0.1, 9007199254740992}

holds contains "looked up" if known[a]

holds contains "in common" if known & {a} != set()

holds contains "a sum" if {
	abs(a) < 1e15
	abs(b) < 1e15
	a + b > 600
}

holds contains "a member" if a in b

holds contains "a key" if b[a]

holds contains "over" if {
	is_number(a)
	a > 500
}

holds contains "over the cap" if {
	is_number(a)
	a > 9007199254740992
}

holds contains "prefix" if startswith(a, "/etc")

holds contains "suffix" if endswith(a, "/")

holds contains "dots" if contains(a, "..")

holds contains "regex" if regex.match(`^/[a-z]+/.*d$`, a)

holds contains "glob" if glob.match("/etc/*", ["/"], a)

holds contains "lower" if lower(a) == "/etc"

holds contains "parts" if count(split(a, "/")) > 2

holds contains "long" if count(a) > 3

holds contains "deep" if {
	walk(b, [_, value])
	value == "/etc"
}

holds contains "the time" if time.now_ns() > 0

verdict := "deny" if {
	holds & {"over the cap", "dots", "regex"} != set()
} else := "review" if {
	holds & {"over", "equal", "listed", "a member"} != set()
} else := "allow"

decision := {"verdict": verdict, "risk": count(holds), "reason": sprintf("%v: %v, %5s %d %.2f %q", [holds, [a, b], a, a, a, {"b": {b}}])} if a != "none"

all := [d | some one in input; d := [x | x := decision with input as one]]

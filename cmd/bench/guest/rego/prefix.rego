package bench

default decision := {"verdict": "deny", "reason": "only files in the project"}

decision := {"verdict": "allow"} if {
	input.tool in {"read_file", "write_file"}
	startswith(input.arguments.path, "/srv/project/")
	not contains(input.arguments.path, "..")
}

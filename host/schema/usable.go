package schema

// Usable reports whether the schema could be compiled. One that could not checks nothing.
func (s *Schema) Usable() bool { return s.root != nil || s.plain == anything }

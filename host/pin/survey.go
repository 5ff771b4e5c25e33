package pin

// A Survey is what a table holds on some versions.
type Survey struct {
	states map[Version]State // of the versions asked about; "" if none is stored
	tools  map[Version]bool  // with no ID: those that have any row, believed or not
}

// Survey looks versions up, with one query for each server.
func (t Table) Survey(versions []Version) (Survey, error) {
	s, byServer := Survey{make(map[Version]State, len(versions)), make(map[Version]bool, len(versions))}, map[string][]Version{}
	for _, v := range versions {
		s.states[v], byServer[v.Server] = "", append(byServer[v.Server], v)
	}
	for server, wanted := range byServer {
		sql, args := selectRows, []any{server}
		if len(wanted) == 1 { // as on each call to a changed tool
			sql, args = selectRows+" AND tool = $2", append(args, wanted[0].Tool)
		}
		for row, err := range t.Tx.Query(sql, args...) {
			if err != nil {
				return s, err
			}
			v := Version{server, row.Text(0), row.Text(1)}
			s.tools[v.anyVersion()] = true
			if _, asked := s.states[v]; asked {
				s.states[v], _ = t.open(v, row)
			}
		}
	}
	return s, nil
}

func (v Version) anyVersion() Version { return Version{Server: v.Server, Tool: v.Tool} }

// State returns what is known of one of the versions.
func (s Survey) State(v Version) State {
	switch state := s.states[v]; {
	case state != "":
		return state
	case s.tools[v.anyVersion()]:
		return NewVersion
	}
	return NewTool
}

// Note keeps the survey true after a Put.
func (s Survey) Note(v Version, state State) { s.states[v], s.tools[v.anyVersion()] = state, true }

package store

// history names the cluster and its timeline, which a promotion or a recovery to a point in time changes, and a crash does not.
// Until the first checkpoint after a promotion, only pg_control_recovery has the new timeline.
const history = `(SELECT system_identifier FROM pg_control_system()) || '/' ||
	greatest((SELECT min_recovery_end_timeline FROM pg_control_recovery()), (SELECT timeline_id FROM pg_control_checkpoint()))`

// TakenOver soon asks no more, since a session stays with its server.
func (s *session) TakenOver() (bool, error) {
	if s.sameHistory {
		return false, nil
	}
	changed, err := Int(s, "UPDATE format SET history = "+history+" WHERE history <> "+history+" RETURNING 1")
	s.sameHistory = changed == 0 && err == nil // a change may yet be rolled back
	return changed > 0, err
}

func (s *session) Turn() int64 { return 0 }

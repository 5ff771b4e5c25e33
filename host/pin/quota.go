package pin

// What one server can make the gateway store.
const (
	maxDefinitions = 20_000
	maxBytes       = 64 << 20
)

// A Quota counts what servers store during one transaction.
type Quota map[string]*usage

type usage struct{ definitions, bytes int64 }

// Take reports whether v's server has room for one more definition, and if so counts it.
func (q Quota) Take(t Table, v Version, definition []byte) (bool, error) {
	if q[v.Server] == nil {
		for row, err := range t.Tx.Query("SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT) FROM pins WHERE server = $1", v.Server) {
			if err != nil {
				return false, err
			}
			q[v.Server] = &usage{row.Int(0), row.Int(1)}
		}
	}
	after := usage{q[v.Server].definitions + 1, q[v.Server].bytes + v.size(definition)}
	if after.definitions > maxDefinitions || after.bytes > maxBytes {
		return false, nil
	}
	*q[v.Server] = after
	return true, nil
}

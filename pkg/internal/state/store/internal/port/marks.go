package port

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	maxMarkPart = 64
	// markKept is how long after its end a mark is cleaned up, which is more than any clock is off.
	markKept = 24 * time.Hour
)

// MarkExpiry is the stored form of the time at which a mark may be cleaned up.
func MarkExpiry(mark store.Mark) int64 { return Seconds(mark.Until.Add(markKept)) }

// CheckMarkQueries refuses names and values that could stand for another's.
func CheckMarkQueries(queries []store.MarkQuery) error {
	for _, query := range queries {
		if err := checkMarkName(query.Name); err != nil {
			return err
		}
		for _, value := range query.Values {
			if err := checkMarkPart(value); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckMarkChanges refuses changes whose effect would depend on the backend.
func CheckMarkChanges(changes []store.MarkChange) error {
	for i, change := range changes {
		if err := checkMarkChange(change); err != nil {
			return err
		}
		for _, earlier := range changes[:i] {
			if earlier.Name == change.Name {
				return fmt.Errorf("mark %q is changed twice at once", change.Name.Name)
			}
		}
	}
	return nil
}

func checkMarkChange(change store.MarkChange) error {
	if change.Raise && (change.Watch || len(change.Set) > 0) {
		return fmt.Errorf("mark %.64q is raised and set at once", change.Name.Name)
	}
	for value, mark := range change.Set {
		if mark.Generation < 0 || mark.Until.UnixMilli() <= 0 {
			return fmt.Errorf("mark %.64q needs a generation and an end", change.Name.Name)
		}
		if err := checkMarkPart(value); err != nil {
			return err
		}
	}
	if change.Owner == "" {
		return checkMarkName(change.Name)
	}
	return errors.Join(checkMarkName(change.Name), CheckForget(change.Name.Tenant, change.Owner, 1))
}

func checkMarkName(name store.Counter) error {
	return errors.Join(CheckKeys(store.Key{Partition: name.Tenant, Sort: name.Name}), checkMarkPart(name.Name))
}

func checkMarkPart(part string) error {
	if part == "" || len(part) > maxMarkPart || strings.ContainsFunc(part, foreignToKeys) || strings.ContainsAny(part, "._=-") {
		return fmt.Errorf("mark %.64q: a name or value is 1 to %d letters and digits", part, maxMarkPart)
	}
	return nil
}

package store

import (
	"context"
	"hash/fnv"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Lane is one account's live tasks, its deferred ones or its background ones, in order of time. Each tick is shared out
// among the lanes.
//
// A task's sort key starts with its lane. So one query finds the work of many quiet accounts, a query that runs into
// one account's backlog can jump over it, and DynamoDB can split a busy partition between accounts.
type Lane struct {
	partition, prefix string
}

// liveShards is how many partitions the live tasks are spread over. Each costs a query at every tick.
const liveShards = 2

// lanePrefix starts the sort keys of a lane.
const lanePrefix = "@"

// DuePartitions lists the partitions that hold tasks: the live ones, and the one for the background.
func DuePartitions() []string {
	var partitions []string
	for shard := range liveShards {
		partitions = append(partitions, Due.key(strconv.Itoa(shard)))
	}
	return append(partitions, string(Due))
}

// newLane is the lane that a task is put in.
func (t Task) newLane() Lane {
	if t.Kind == Review {
		return Lane{reviewsPartition(), lanePrefix + t.Account + "#"}
	}
	if t.Background {
		return Lane{string(Due), lanePrefix + t.Account + "#"}
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(t.Account)) // a hash cannot fail
	partition := Due.key(strconv.Itoa(int(hash.Sum32() % liveShards)))
	if t.Deferred {
		return Lane{partition, lanePrefix + t.Account + "+deferred#"}
	}
	return Lane{partition, lanePrefix + t.Account + "#"}
}

// lane is the lane that a task is in.
func (t Task) lane() Lane {
	key := t.key()
	if key.hasNoLane() {
		return Lane{partition: key.PK}
	}
	name, _, _ := strings.Cut(key.SK, "#")
	return Lane{key.PK, name + "#"}
}

// end sorts after the lane's tasks and before the next lane's.
func (l Lane) end() string {
	if l.prefix == "" {
		return endOfNoLane
	}
	return l.prefix + last
}

// Backlog is the start of what is due in one lane.
type Backlog struct {
	Lane Lane
	// Tasks are the oldest. There is at least one, and More says whether there may be others.
	Tasks []Task
	More  bool
}

// lanePage is how many tasks are read at once in search of lanes.
const lanePage = 200

// Backlogs finds every lane that has a task due. It costs a query for each partition, and one more for each lane that
// is longer than a page.
func (s *Store) Backlogs(ctx context.Context, now time.Time) ([]Backlog, error) {
	var backlogs []Backlog
	for _, partition := range DuePartitions() {
		found, err := s.backlogsOf(ctx, partition, now, math.MaxInt)
		if err != nil {
			return nil, err
		}
		backlogs = append(backlogs, found...)
	}
	return backlogs, nil
}

// backlogsOf finds one partition's lanes that have a task due, until it has enough tasks.
func (s *Store) backlogsOf(ctx context.Context, partition string, now time.Time, enough int) ([]Backlog, error) {
	var backlogs []Backlog
	for from := ""; ; {
		page, err := s.tasks(ctx, Query{PK: partition, From: from, Limit: lanePage})
		if err != nil {
			return nil, err
		}
		full := len(page) == lanePage
		for _, backlog := range backlogsIn(page, full, now) {
			backlogs = append(backlogs, backlog)
			enough -= len(backlog.Tasks)
		}
		if !full || enough <= 0 {
			return backlogs, nil
		}
		from = page[len(page)-1].lane().end()
	}
}

// backlogsIn groups a page's due tasks by lane. If the page is full and ends on a due task, that lane may go on.
func backlogsIn(page []Task, full bool, now time.Time) []Backlog {
	var backlogs []Backlog
	for i, task := range page {
		if task.Due.After(now) {
			continue
		}
		if len(backlogs) == 0 || backlogs[len(backlogs)-1].Lane != task.lane() {
			backlogs = append(backlogs, Backlog{Lane: task.lane()})
		}
		backlog := &backlogs[len(backlogs)-1]
		backlog.Tasks = append(backlog.Tasks, task)
		backlog.More = full && i == len(page)-1
	}
	return backlogs
}

// DueIn returns a lane's oldest tasks whose time has come, up to a limit, or with a limit of zero all of them.
func (s *Store) DueIn(ctx context.Context, lane Lane, now time.Time, limit int) ([]Task, error) {
	q := Query{PK: lane.partition, From: lane.prefix, To: lane.prefix + stamp(now) + last, Limit: limit}
	tasks, err := s.tasks(ctx, q)
	// A key's time has only milliseconds.
	return slices.DeleteFunc(tasks, func(t Task) bool { return t.Due.After(now) }), err
}

// Due returns the oldest tasks of all lanes whose time has come, up to a limit, or with a limit of zero all of them.
func (s *Store) Due(ctx context.Context, now time.Time, limit int) ([]Task, error) {
	backlogs, err := s.Backlogs(ctx, now)
	if err != nil {
		return nil, err
	}
	var all []Task
	for _, backlog := range backlogs {
		if backlog.More && (limit == 0 || limit > len(backlog.Tasks)) {
			backlog.Tasks, err = s.DueIn(ctx, backlog.Lane, now, limit)
			if err != nil {
				return nil, err
			}
		}
		all = append(all, backlog.Tasks...)
	}
	slices.SortStableFunc(all, func(a, b Task) int { return a.Due.Compare(b.Due) })
	if limit > 0 && len(all) > limit {
		all = all[:limit]
	}
	return all, nil
}

// Pending returns those of some tasks that are not done yet, as they now stand. It costs a query for each lane.
func (s *Store) Pending(ctx context.Context, tasks []Task) ([]Task, error) {
	var lanes []Lane
	keys := map[Lane][]string{}
	for _, task := range tasks {
		if keys[task.lane()] == nil {
			lanes = append(lanes, task.lane())
		}
		keys[task.lane()] = append(keys[task.lane()], task.key().SK)
	}
	var pending []Task
	for _, lane := range lanes {
		wanted := slices.Sorted(slices.Values(keys[lane]))
		stored, err := s.tasks(ctx, Query{PK: lane.partition, From: wanted[0], To: wanted[len(wanted)-1]})
		if err != nil {
			return nil, err
		}
		for _, task := range stored {
			if _, isWanted := slices.BinarySearch(wanted, task.key().SK); isWanted {
				pending = append(pending, task)
			}
		}
	}
	return pending, nil
}

func (s *Store) tasks(ctx context.Context, q Query) ([]Task, error) {
	items, err := query[taskItem](ctx, s, q)
	tasks := make([]Task, len(items))
	for i, it := range items {
		tasks[i] = it.Task
		tasks[i].Stored = it.Key
	}
	return tasks, err
}

// HasUnsentAlert reports whether an alert on a finding is still to be published. One that fails moves from the live
// lane to the deferred one, so they are read in that order.
func (s *Store) HasUnsentAlert(ctx context.Context, account, findingID string) (bool, error) {
	isTheAlert := func(task Task) bool { return task.Kind == Alert && task.Finding == findingID }
	anyTime := time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, deferred := range []bool{false, true} {
		tasks, err := s.DueIn(ctx, Task{Account: account, Deferred: deferred}.newLane(), anyTime, 0)
		if err != nil || slices.ContainsFunc(tasks, isTheAlert) {
			return true, err
		}
	}
	return false, nil
}

package evaluate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/store"
)

// An account's jobs are done one at a time, so a long one delays the account's next alert. An evaluation therefore
// takes on tasks only for a while, judges the readers that they lead to only for a while longer, and defers the rest.
const (
	timeForTasks   = 10 * time.Second
	timeForReaders = 20 * time.Second
)

// takeOn follows tasks for as long as there is time, and returns the rest. It takes at least one.
func (ev *evaluation) takeOn(ctx context.Context, tasks []store.Task) (untaken []store.Task) {
	tasks = smallestFirst(tasks)
	search := ev.newSearch(tasks)
	for len(tasks) > 0 && (len(ev.tasks) == 0 || ev.Clock().Sub(ev.started) <= timeForTasks) {
		ev.tasks = append(ev.tasks, tasks[0])
		ev.lookUpStack(ctx, tasks[0])
		search.follow(tasks[0])
		tasks = tasks[1:]
	}
	for _, run := range slices.Sorted(maps.Keys(ev.rechecked)) { // only now, since a lookup can change an answer
		ev.recheck(run)
	}
	return tasks
}

// smallestFirst puts changes before denials, and the changes of a caller who made few before those of one who made
// many. One detach then does not wait for another pipeline's sweep.
func smallestFirst(tasks []store.Task) []store.Task {
	callerOf := func(task store.Task) fact.Caller {
		if task.Fact == nil || task.Fact.IsDenial() {
			return fact.Caller{}
		}
		return task.Fact.Caller()
	}
	calls := map[fact.Caller]int{}
	for _, task := range tasks {
		calls[callerOf(task)]++
	}
	calls[fact.Caller{}] = len(tasks) + 1
	return slices.SortedStableFunc(slices.Values(tasks), func(a, b store.Task) int {
		return cmp.Compare(calls[callerOf(a)], calls[callerOf(b)])
	})
}

// hasTimeForReaders reports whether to judge another subject that no task names. A task that has failed by itself has
// them all deferred, since one of them may be why.
func (ev *evaluation) hasTimeForReaders() bool {
	failedAlone := ev.tasks[0].Failure.Together == 1
	return !failedAlone && ev.Clock().Sub(ev.started) <= timeForReaders
}

// putOff leaves a subject to tasks of its own. Its judgement asks only how old its new facts are and whether they are
// snapshots, so the earliest of each subject and origin stands for the rest.
func (ev *evaluation) putOff(subject fact.Subject) {
	trigger := ev.triggers[subject]
	delete(ev.triggers, subject)

	type source struct {
		subject fact.Subject
		origin  fact.Origin
	}
	seen := map[source]bool{}
	for _, f := range fact.Merge(trigger.Facts, trigger.Runs) {
		if from := (source{f.Subject(), f.Origin}); !seen[from] {
			seen[from] = true
			ev.deferred = append(ev.deferred, store.Referral(subject, f, ev.now))
		}
	}
	if len(seen) == 0 {
		ev.deferred = append(ev.deferred, store.Task{Kind: store.Evaluate, Account: ev.account, Subject: subject})
	}
}

// writeTasks deletes the tasks that are done, and writes those that follow from them. A live task that was not taken on
// is deferred. Any other already gives way, and stays where it is.
func (ev *evaluation) writeTasks(commit *store.Commit, untaken []store.Task) {
	for _, task := range ev.followUps {
		commit.Schedule(task)
	}
	for _, task := range ev.deferred {
		commit.Defer(task)
	}
	for _, task := range ev.tasks {
		commit.Done(task)
	}
	for _, task := range untaken {
		if !task.GivesWay() {
			commit.Defer(task)
			commit.Done(task)
		}
	}
}

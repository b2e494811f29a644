package simulate

import (
	"fmt"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"holdfast/internal/store"
)

// Prices in dollars: list prices for us-east-1, with no free tier.
const (
	perWriteUnit    = 0.625e-6
	perReadUnit     = 0.125e-6
	perTableGB      = 0.25 + 0.20 // a month, with point-in-time recovery
	perInvocation   = 0.20e-6
	perGBSecond     = 0.0000133334 // arm64
	perQueueCall    = 0.50e-6      // FIFO, which is the dearer
	perBusEvent     = 1e-6         // across accounts
	perPublish      = 0.50e-6
	perLogGB        = 0.50
	monitoring      = 12*0.30 + 12*0.10 + 3 // metrics, alarms and a dashboard
	perGB           = 1.0 / (1 << 30)
	hoursInAMonth   = 730
	daysInAMonth    = hoursInAMonth / 24.0
	ticksInAMonth   = hoursInAMonth * 120
	historyInDays   = 400
	denialsInDays   = 7
	pollsInAMonth   = 5 * 5 * hoursInAMonth * 180 // five queues, each with five long polls of 20 seconds
	callsPerMessage = 3                           // send, receive, delete
)

// What is assumed, because only AWS could measure it.
const (
	functionGB        = 0.25
	evaluateGB        = 0.5
	secondsToInvoke   = 0.02
	secondsPerRequest = 0.01
	secondsToListIAM  = 10  // for a snapshot of 500 roles
	secondsToRead     = 635 // for the daily reading of 2,000 resources, as the emulator took
	secondsPerReport  = 1   // for each role's last-accessed data, of which several are asked for at once
	logBytesPerCall   = 700
)

func (u usage) tableDollars() float64 {
	return float64(u.readUnits)*perReadUnit + float64(u.writeUnits)*perWriteUnit
}

// load is some work, and how often a month has it.
type load struct {
	usage
	times      float64
	busEvents  int     // for each time
	seconds    float64 // spent waiting for other services than the table
	storedDays float64 // how long what it writes is kept
}

// bill is dollars a month.
type bill struct{ table, storage, lambda, queues, bus, topic, logs, fixed float64 }

func (b bill) plus(loads ...load) bill {
	for _, l := range loads {
		seconds := float64(l.invocations)*secondsToInvoke + float64(l.requests)*secondsPerRequest
		if l.busEvents > 0 { // priced as if the larger function did all of it
			seconds *= evaluateGB / functionGB
		}
		b.table += l.times * l.tableDollars()
		b.storage += l.times * float64(l.bytesAdded) * l.storedDays / daysInAMonth * perGB * perTableGB
		b.lambda += l.times * (float64(l.invocations)*perInvocation + (seconds+l.seconds)*functionGB*perGBSecond)
		b.queues += l.times * float64(l.messages) * callsPerMessage * perQueueCall
		b.bus += l.times * float64(l.busEvents) * perBusEvent
		b.topic += l.times * float64(l.alerts) * perPublish
		b.logs += l.times * float64(l.invocations) * logBytesPerCall * perGB * perLogGB
	}
	return b
}

func (b bill) total() float64 {
	return b.table + b.storage + b.lambda + b.queues + b.bus + b.topic + b.logs + b.fixed
}

func (b bill) String() string {
	return fmt.Sprintf("%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f", b.table, b.storage, b.lambda, b.queues,
		b.bus, b.topic, b.logs, b.fixed, b.total())
}

// unitCosts is what each kind of work was counted to take.
type unitCosts struct {
	attach, removal, denial, flood, kube, tick, snapshot, changed, flapHour usage
	// resourcePolicy is a write that drops a reader, and link a new function with its role.
	resourcePolicy, link, serviceAccount, guardrail, signIn usage
	// review is what the daily summary spends on a role that lost something that day, and summary the rest of one.
	review, summary usage
	// use is the daily record of one role that is in use, and release a function's new code.
	use, release usage
}

const floodSize = 2000

func countUnits(t *testing.T) unitCosts {
	t.Helper()
	c := unitCosts{attach: attachCost(t, 5)}
	c.flood, _ = flood(t, floodSize)

	s := quiet(t)
	name, by, k := s.name("app"), s.sharedRun(terraform), s.cluster()
	s.create(by, name, "stack", "web")
	s.attach(by, name, s3Policy)
	s.attach(by, name, ecrPolicy)
	s.skip(3 * time.Hour)
	s.detach(s.sharedRun(terraform), name, ecrPolicy)
	c.removal = s.play()
	s.use(name, sqsAction)
	c.denial = s.play()
	s.then(func() { k.writeBinding("create", "web") })
	c.kube = s.play()
	s.share(by, s.name("jobs"), s.arn(name), s.arn("partner"))
	s.skip(3 * time.Hour)
	s.share(s.sharedRun(terraform), s.name("jobs"), s.arn(name))
	c.resourcePolicy = s.play()
	s.createFunction(s.sharedRun(terraform), name)
	c.link = s.play()
	s.onFunction(by, "UpdateFunctionCode20150331v2", parameters{FunctionName: name}, true, func() {})
	c.release = s.play()
	s.then(func() { s.recordUse(name) })
	c.use = s.play()
	s.then(func() { k.writeServiceAccount("deployer", "create", name, true) })
	c.serviceAccount = s.play()
	s.fence(name, true)
	c.guardrail = s.play()
	s.job("platform")
	c.signIn = s.play()
	s.then(s.w.tick)
	c.tick = s.play()

	s = quiet(t)
	for i := range 500 {
		s.existing(s.name(fmt.Sprint(i)), s3Policy)
	}
	snapshot := func() usage {
		s.skip(time.Hour)
		s.then(s.w.planSnapshots)
		return s.play()
	}
	snapshot()
	c.snapshot = snapshot()
	s.attach(s.sharedRun(terraform), s.name("0"), sqsPolicy)
	c.changed = snapshot().since(c.snapshot)

	s = quiet(t)
	s.flap(3*144, 10*time.Minute, cniPolicy)
	s.backfill()
	s.flap(6, 10*time.Minute, cniPolicy)
	s.play()
	s.flap(6, 10*time.Minute, cniPolicy)
	c.flapHour = s.play()

	c.summary = summaryCost(t, 1)
	c.review = summaryCost(t, 2).since(c.summary)
	return c
}

// organization is a month of some accounts. Each has 500 roles and, every day, 80 grants, 20 removals, 200 denials,
// 50 Kubernetes facts, 20 writes of resource policies, 40 changes to links such as a function's role or a KMS grant,
// 20 writes of service accounts, 50 sign-ins of CI jobs, and 20 roles that the next snapshot finds changed. Each event
// is judged alone, which is the dearest way. One account in ten has a controller that flaps every ten minutes, and each
// sends an alert a day. The management account changes five SCPs or permission sets a day. The daily summary reviews
// 250 subjects in each account, priced as if each had lost something, and keeps a record of one in five. Each day
// 2,000 resources are read, 200 roles are in use, and 40 functions get new code.
func (c unitCosts) organization(accounts float64) bill {
	heartbeat := usage{requests: 1, writeUnits: 1, invocations: 1, messages: 1}
	reading := usage{requests: 20, readUnits: 500, writeUnits: 10, invocations: 3, messages: 3}
	daily := accounts * daysInAMonth
	return bill{fixed: monitoring, queues: pollsInAMonth * perQueueCall}.plus(
		load{usage: c.tick, times: ticksInAMonth},
		load{usage: usage{messages: 1}, times: ticksInAMonth / 2}, // every second tick comes through a queue
		load{usage: c.snapshot, times: 24 * daily, seconds: secondsToListIAM, storedDays: historyInDays},
		load{usage: heartbeat, times: 5 * 24 * daily, busEvents: 1}, // one for each 100 roles
		load{usage: c.changed, times: 20 * daily, storedDays: historyInDays},
		load{usage: c.attach, times: 80 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: c.removal, times: 20 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: c.denial, times: 200 * daily, busEvents: 1, storedDays: denialsInDays},
		load{usage: c.kube, times: 50 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: c.resourcePolicy, times: 20 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: c.link, times: 40 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: c.serviceAccount, times: 20 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: c.signIn, times: 50 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: c.guardrail, times: 5 * daysInAMonth, busEvents: 1, storedDays: historyInDays},
		load{usage: c.flapHour, times: 24 * daily / 10, busEvents: 12, storedDays: historyInDays},
		load{usage: reading, times: daily, seconds: secondsToRead},
		load{usage: c.use, times: 200 * daily, seconds: secondsPerReport, storedDays: historyInDays},
		load{usage: c.release, times: 40 * daily, busEvents: 1, storedDays: historyInDays},
		load{usage: usage{alerts: 1}, times: daily},
		load{usage: c.review, times: 250 * daily, storedDays: historyInDays * 0.2},
		load{usage: c.summary, times: daysInAMonth, storedDays: 30},
	)
}

func TestMonthlyBill(t *testing.T) {
	c := countUnits(t)
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	line("\nwork\trequests\tread units\twrite units\tbytes stored")
	for _, row := range []struct {
		name  string
		times float64
		usage
	}{
		{"attach", 1, c.attach}, {"removal", 1, c.removal}, {"denial, alone", 1, c.denial},
		{"denial, in a flood", 1.0 / floodSize, c.flood},
		{"resource policy", 1, c.resourcePolicy}, {"link", 1, c.link}, {"service account", 1, c.serviceAccount},
		{"new code", 1, c.release}, {"record of a role's use", 1, c.use},
		{"SCP", 1, c.guardrail}, {"CI sign-in", 1, c.signIn},
		{"Kubernetes fact", 1, c.kube}, {"idle tick", 1, c.tick}, {"unchanged snapshot of 500 roles", 1, c.snapshot},
		{"changed role in a snapshot", 1, c.changed}, {"day of a flap every 10 minutes", 24, c.flapHour},
		{"daily summary, with one role", 1, c.summary}, {"each further role in it", 1, c.review},
	} {
		if row.requests == 0 {
			t.Errorf("%s took no request, so it is missing from the bill", row.name)
		}
		each := func(n int) float64 { return row.times * float64(n) }
		line("%s\t%.2f\t%.2f\t%.2f\t%.0f", row.name, each(row.requests), each(row.readUnits), each(row.writeUnits),
			each(row.bytesAdded))
	}
	line("\ndollars a month\tDynamoDB\tstorage\tLambda\tSQS\tEventBridge\tSNS\tlogs\tmonitoring\ttotal")
	for _, accounts := range []float64{10, 100, 1000} {
		line("%.0f accounts\t%v", accounts, c.organization(accounts))
	}
	line("a million denials in a flood\t%v",
		bill{}.plus(load{usage: c.flood, times: 1e6 / floodSize, busEvents: floodSize, storedDays: denialsInDays}))
	line("a cluster's audit log of 1 GB a day\t%v", bill{logs: daysInAMonth * perLogGB})
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	t.Log(out.String())

	if c.tick.requests != len(store.DuePartitions()) || c.tick.writeUnits != 0 {
		t.Errorf("an idle tick took %v, want one read of each partition", c.tick)
	}
	if c.snapshot.writeUnits > 10 {
		t.Errorf("a snapshot that found nothing new took %v", c.snapshot)
	}
	// A denial that names a resource is stored under its caller and under that resource.
	if each := float64(c.flood.writeUnits) / floodSize; each > 2.5 {
		t.Errorf("a denial in a flood took %.2f write units, want little more than its own two", each)
	}
	if each := c.organization(1000).total() / 1000; each > 1.25 {
		t.Errorf("an account costs $%.2f a month, want at most $1.25", each)
	}
}

// Package sandbox runs commands in sealed, disposable containers: boxes.
//
// Start with [Open], then [Engine.Prepare], which returns the [Base] that a
// run's agent boxes and check boxes start from.
//
// Every box has no network but loopback, no capability, no host path, a
// non-root user and limits on memory, processes and CPU. One function builds
// that configuration, and a box is refused if the engine, or the box's own
// first look at itself, shows any of it missing. A box is used once. Its only
// link is to this process, and it reaches a [Route] only while a command that
// was given one runs. It ends when this process does.
//
// Agent boxes also mount the engine's kits, read-only: volumes that each hold a
// program which the image lacks. See [Engine.Supply].
//
// The engine is Docker or, with [Config.Cluster], Kubernetes. What differs between
// them lies behind one interface, in the files named for each, and what one cannot
// do is a [Feature] that its [Info] lacks.
//
// Nothing is copied to or from a container that has run anything. Files and
// git packs travel over the link.
//
// The caller must treat all that comes back as hostile: output, files, packs,
// and the text of errors. It must call [Engine.Close], which removes the run's
// containers and volumes. Agents that work side by side each need a [Base.Lane].
package sandbox

//go:build kubernetes && slow

package sandbox

import (
	"testing"
)

// longConformance is the rest of the conformance suite.
var longConformance = []func(*testing.T){
	TestABaseIsReusedOnlyByItsOwnerRepositoryAndDescendants,
	TestAnEditThatKeepsSizeAndTimeIsSeen,
	TestASymlinkCannotDivertAFileAndALongMessageIsCutBetweenWords,
	TestSetupSeesOnlyTheCommitThatItIsGiven,
	TestAPrivateBaseIsSavedToTheEndSoThatCloseRemovesIt,
	TestACommandThatPassesALimitIsEnded,
	TestABoxLearnsNothingOfTheHostsResolver,
	TestACancelledCheckLeavesNoBox,
	TestSetupAtTheCommitOfTheBaseIsKept,
	TestGitsWorkOnAnAgentsFilesIsLimited,
	TestAHugeFileBesideTheTreeIsDroppedUnread,
	TestANestedGitIsLeftOutAndItsFilesAreKept,
	TestSetupsRepositoriesAndLinkedWorktreesKeepTheirGit,
	TestAClientThatIgnoresNoProxyReachesAServerInItsBox,
	TestAToolThatWorksKeepsASilentAgentAlive,
	TestAServiceAndSetupHaveANameAndItsHome,
}

func TestConformanceAtLength(t *testing.T) { runAll(t, longConformance) }

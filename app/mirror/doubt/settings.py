"""The owner's own witnesses, and whether a signature needs their word."""

from pathlib import Path

from app.installation.settings import Section
from app.system.errors import BadInput
from league_verify import UsageError
from league_verify.doubt.policy import read_policy


class DoubtSettings(Section):
    mirror_witness_policy: Path | None = None
    mirror_require_beyond_doubt: bool = False

    @property
    def policy_file(self) -> Path | None:
        return self.mirror_witness_policy and self.mirror_witness_policy.expanduser()

    def check(self) -> None:
        try:
            quorum = read_policy(self.policy_file).quorum if self.policy_file else None
        except UsageError as error:
            raise BadInput(f"LEAGUE_MIRROR_WITNESS_POLICY: {error}") from None
        if self.mirror_require_beyond_doubt and (quorum is None or quorum.is_weak):
            raise BadInput(
                "LEAGUE_MIRROR_REQUIRE_BEYOND_DOUBT would refuse every champion. Name a policy in "
                "LEAGUE_MIRROR_WITNESS_POLICY, with a quorum that needs most of its witnesses, such as 2 of 3."
            )

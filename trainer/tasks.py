"""The tasks that can be trained and measured, by name."""

from reviewmill.trainer.ate import AspectTerms
from reviewmill.trainer.opinions import Opinions
from reviewmill.trainer.polarity import Polarity
from reviewmill.trainer.stars import Stars
from reviewmill.trainer.statements import Statements
from reviewmill.trainer.task import Task

TASKS: dict[str, Task] = {
    task.name: task for task in (Stars(), AspectTerms(), Polarity(), Opinions(), Statements())
}

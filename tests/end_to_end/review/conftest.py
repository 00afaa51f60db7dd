import pytest

from tests.support.reviews import Repository, answer, submit, wait_review


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "project")


@pytest.fixture(autouse=True)
def approving_model(model):
    model.answer_plain_prompts(answer())


@pytest.fixture
def review(roost, repository):
    def review(sha, **fields):
        return wait_review(
            roost, submit(roost, sha, **{"workspace": str(repository.path)} | fields)
        )

    return review

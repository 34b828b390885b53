from tests.judge.follower import fits as fits

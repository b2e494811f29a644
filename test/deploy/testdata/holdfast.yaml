# The test subscribes to the topics itself.
topic_is_enough: true

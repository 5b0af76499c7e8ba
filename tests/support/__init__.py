"""Working fakes and builders that tests share."""

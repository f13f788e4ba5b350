//! The interface between wavec and a driver.
